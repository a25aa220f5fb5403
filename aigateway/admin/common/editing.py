"""Screens that change settings. Django's own flow would save past the writer."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any, ClassVar

from django.contrib import messages
from django.contrib.admin.utils import unquote
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from aigateway.admin.common.display import link
from aigateway.admin.common.forms import WriterForm
from aigateway.admin.overview import setup
from aigateway.admin.screens import ModelScreen, require
from aigateway.exceptions import AiError, AiResourceInUseError, InvalidAiArgumentError
from aigateway.services import explainer, writer


class EditScreen(ModelScreen):
    form_class: ClassVar[type[WriterForm[Any]]]
    form_template = "form.html"

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if object_id is None:
            require(self.has_add_permission(request))
            return self.edit(request, self.new_row(request), adding=True)
        require(self.has_view_permission(request))
        row = self.get_object(request, unquote(object_id))
        if row is None:
            return self.missing(request)
        return self.edit(request, row)

    def edit(self, request: HttpRequest, row: Model, *, adding: bool = False) -> HttpResponse:
        may_save = adding or self.has_change_permission(request, row)
        posted = request.method == "POST"
        require(may_save if posted else adding or self.has_view_permission(request, row))
        form = self.form_class(request.POST if posted else None, row, read_only=not may_save)
        if form.is_valid():
            try:
                with writer.writing():
                    saved = form.save()
                    self.record(request, form, saved, adding=adding)
            except InvalidAiArgumentError as error:
                form.refuse(error)
            else:
                return redirect(self.after_saving(request, saved))
        return self.render(request, self.form_template, form=form, **self.context(request, form))

    def new_row(self, request: HttpRequest) -> Model:
        return self.model()

    def context(self, request: HttpRequest, form: Any) -> dict[str, Any]:
        return {}

    def record(self, request: HttpRequest, form: Any, saved: Model, *, adding: bool) -> None:
        if adding:
            self.log_addition(request, saved, [{"added": {}}])
        elif form.has_changed():
            self.log_change(request, saved, form.history())

    def after_saving(self, request: HttpRequest, saved: Any) -> str:
        """Say how it went, and return where to go."""
        self.confirm(request, _("“%(name)s” was saved.") % {"name": saved})
        return self.address_or_index(request)

    def address_or_index(self, request: HttpRequest, key: object = None) -> str:
        """Someone who may add a row may not be allowed to see it."""
        links = self.links(request)
        return links.to(self.model, key) or links.reverse(self.admin_site, "index")

    def confirm(self, request: HttpRequest, text: str) -> None:
        """During the set-up, a success also says what comes next."""
        step = setup.next_step(self.links(request))
        if step and step.url:
            text = format_html("{} {} {}", text, _("Next:"), link(step.title, step.url))
        messages.success(request, text)

    def history_tool(self, request: HttpRequest, key: object) -> tuple[str, str]:
        return _("History"), self.links(request).to(self.model, key, "history")


class ResourceScreen(EditScreen):
    """Connections and models: Django's list and deletion pages, with the writer behind them."""

    def context(self, request: HttpRequest, form: Any) -> dict[str, Any]:
        row = form.row
        if row.pk is None:
            return {"title": self.add_title()}
        return {
            "title": str(row),
            "tools": [self.history_tool(request, row.pk)],
            "delete_url": self.links(request).to(self.model, row.pk, "delete"),
        }

    def add_title(self) -> str:
        raise NotImplementedError

    def button(self, name: str, action: Callable[[HttpRequest, Any], None]) -> URLPattern:
        """Lets a row's page run `action`, which is one of the list's, on that row."""

        @require_POST
        def view(request: HttpRequest, object_id: str) -> HttpResponse:
            needed = action.allowed_permissions  # type: ignore[attr-defined]
            require(any(getattr(self, f"has_{n}_permission")(request) for n in needed))
            row = self.get_object(request, object_id)
            if row is None:
                raise Http404
            action(request, [row])
            return redirect(self.links(request).to(self.model, row.pk))

        return self.route(f"<object_id>/{name}/", view, self.url_name(name))

    def for_each(self, request: HttpRequest, rows: Iterable[Any], do: Callable[[Any], Any]) -> None:
        """One row's refusal does not stop the others."""
        for row in list(rows):
            try:
                do(row)
            except AiError as error:
                messages.error(request, explainer.explain(error))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        refusals = []
        for row in objs:
            try:
                writer.check_unused(row)
            except AiResourceInUseError as error:
                refusals.append(error)
        if refusals:
            raise ExceptionGroup("Still in use.", refusals)
        return super().get_deleted_objects(objs, request)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for row in queryset:
            self.delete_model(request, row)

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return self.deleting(request, super().delete_view, *args, **kwargs)

    def response_action(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return self.deleting(request, super().response_action, *args, **kwargs)

    def deleting(
        self, request: HttpRequest, view: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> Any:
        """A confirmed deletion takes everything or nothing, and a refusal is explained."""
        try:
            with writer.writing() if request.POST.get("post") else nullcontext():
                return view(request, *args, **kwargs)
        except* AiResourceInUseError as refusals:
            for error in refusals.exceptions:
                messages.error(request, explainer.explain(error))
            messages.warning(request, _("Nothing was deleted."))
        return redirect(self.url())
