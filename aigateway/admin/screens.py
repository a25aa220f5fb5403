"""What every screen stands on. Subclass `ModelScreen` or `Page`, and add the class to `SCREENS`."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse_lazy
from django.utils.translation import gettext as _

from aigateway.admin.common.links import Links
from aigateway.decorators import never_atomic
from aigateway.models import database_alias

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin


class Screen:
    """`label` names it in the menu and the breadcrumbs."""

    label: ClassVar["StrOrPromise"]
    admin_site: admin.AdminSite

    def url(self) -> str:
        raise NotImplementedError

    def links(self, request: HttpRequest) -> Links:
        return Links(self.admin_site, request)

    def render(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        """`template` is in admin/aigateway/, and extends its screen.html."""
        request.current_app = self.admin_site.name
        defaults = {"title": self.label, "subtitle": None, "screen": self}
        context = {**self.admin_site.each_context(request), **defaults, **context}
        return TemplateResponse(request, f"admin/aigateway/{template}", context)

    def route(self, route: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
        """A view for staff only. It checks its own permission."""
        guarded = self.admin_site.admin_view(view)
        # LoginRequiredMiddleware would otherwise send staff to the shop's login page.
        guarded.login_url = reverse_lazy(  # type: ignore[attr-defined]
            "admin:login", current_app=self.admin_site.name
        )
        return non_atomic(path(route, guarded, name=name))


def non_atomic(pattern: URLPattern) -> URLPattern:
    pattern.callback = never_atomic(pattern.callback)
    return pattern


def require(allowed: bool) -> None:
    if not allowed:
        raise PermissionDenied


class ModelScreen(Screen, ModelAdmin):
    """The screen of `model`. `views` are those of Django's that it keeps."""

    model: type[Model]
    views: ClassVar[tuple[str, ...]] = ("changelist", "add", "change", "delete", "history")
    # Shown above Django's list.
    intro: ClassVar["StrOrPromise"] = ""
    change_list_template = "admin/aigateway/list.html"
    show_facets = admin.ShowFacets.NEVER

    class Media:
        css = {"all": ["aigateway/admin.css"]}

    def url_name(self, view: str) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_{view}"

    def url(self) -> str:
        return Links.reverse(self.admin_site, self.url_name("changelist"))

    def get_urls(self) -> list[URLPattern]:
        kept = {self.url_name(view) for view in self.views}
        return [non_atomic(pattern) for pattern in super().get_urls() if pattern.name in kept]

    def missing(self, request: HttpRequest) -> HttpResponse:
        messages.warning(request, _("This does not exist, or not any more."))
        return redirect(self.url())

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        # Never a replica: the page after a save must show it.
        return super().get_queryset(request).using(database_alias())

    def has_add_permission(self, request: HttpRequest) -> bool:
        return "add" in self.views and super().has_add_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return "delete" in self.views and super().has_delete_permission(request, obj)


class DetailScreen(ModelScreen):
    """A row's page is `detail()`, which has no form."""

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        require(self.has_view_permission(request) and request.method != "POST")
        row = self.get_object(request, object_id)
        return self.missing(request) if row is None else self.detail(request, row)

    def detail(self, request: HttpRequest, row: Any) -> HttpResponse:
        raise NotImplementedError


class RecordScreen(DetailScreen):
    """Rows that nobody may change, superusers included."""

    views: ClassVar[tuple[str, ...]] = ("changelist",)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class Page(Screen):
    """A screen without a model, at aigateway/<slug>/. Its URL is named aigateway_<slug>."""

    slug: ClassVar[str]
    # Any one of them opens the page.
    permissions: ClassVar[tuple[str, ...]]

    def __init__(self, admin_site: admin.AdminSite) -> None:
        self.admin_site = admin_site

    def view(self, request: HttpRequest) -> HttpResponseBase:
        raise NotImplementedError

    def url(self) -> str:
        return Links.reverse(self.admin_site, f"aigateway_{self.slug}")

    def has_permission(self, request: HttpRequest) -> bool:
        return any(map(request.user.has_perm, self.permissions))

    def get_urls(self) -> list[URLPattern]:
        return [self.route(f"aigateway/{self.slug}/", self.view, f"aigateway_{self.slug}")]

    def route(self, route: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
        """A view for those who may open the page."""

        @wraps(view)
        def permitted(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            require(self.has_permission(request))
            return view(request, **kwargs)

        return super().route(route, permitted, name)
