"""What the screens of MCP tokens and of access keys share: listing, showing once, and revoking."""

from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.decorators import method_decorator
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from django.views.decorators.debug import sensitive_variables

from aigateway import bearer_tokens, pagination
from aigateway.admin.common import display
from aigateway.admin.common.filters import cursor_of
from aigateway.admin.screens import DetailScreen, require
from aigateway.mcp.oauth.clients import THIS_MACHINE
from aigateway.models import AiToken

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def ended_badge(token: AiToken) -> SafeString | None:
    if token.revoked_at:
        return display.badge(_("Revoked"))
    return None if token.is_valid else display.badge(_("Expired"))


def travels_in_clear(url: str) -> bool:
    address = urlsplit(url)
    return address.scheme != "https" and address.hostname not in THIS_MACHINE


class TokenScreen(DetailScreen):
    model: type[AiToken]
    views = ("changelist", "add", "change", "history")
    # What the person is told before they confirm.
    revoking_warning: ClassVar["StrOrPromise"]

    def get_urls(self) -> list[URLPattern]:
        revoke = self.route("<object_id>/revoke/", self.revoke_view, self.url_name("revoke"))
        return [revoke, *super().get_urls()]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.sees_all(request) or self.has_add_permission(request)

    def sees_all(self, request: HttpRequest) -> bool:
        return super().has_view_permission(request)

    def may_revoke(self, request: HttpRequest, token: AiToken) -> bool:
        return self.has_change_permission(request)

    def get_queryset(self, request: HttpRequest) -> QuerySet[AiToken]:
        return bearer_tokens.rows(self.model).defer("digest")

    def listed(self, request: HttpRequest) -> tuple[list[AiToken], dict[str, Any]]:
        """Every valid row and then a page of ended ones, with the context for the pager."""
        require(self.has_view_permission(request))
        tokens = self.get_queryset(request)
        before = cursor_of(request)
        valid = bearer_tokens.valid_rows(self.model).values("pk")
        ended = pagination.older_than(tokens.exclude(pk__in=valid), before)
        found = pagination.first_page(ended.order_by(*pagination.NEWEST_FIRST))
        current = () if before else tokens.filter(pk__in=valid)
        return [*current, *found.rows], {"found": found, "before": before}

    @method_decorator(sensitive_variables())
    def show_once(
        self, request: HttpRequest, template: str, token: AiToken, **context: Any
    ) -> HttpResponse:
        """Answer the POST with the secret, since a redirect would need it kept somewhere."""
        self.log_addition(request, token, [{"added": {}}])
        page = self.render(request, template, title=token.name, token=token, **context)
        page["Content-Location"] = self.links(request).to(self.model, token.pk)
        # Rendered here, where an error report leaves out the variables. The admin forbids caching.
        return page.render()

    def revoke_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        require(self.has_view_permission(request))
        if (token := self.get_object(request, object_id)) is None:
            return self.missing(request)
        require(self.may_revoke(request, token))
        if request.method != "POST":
            title = _("Revoke “%(name)s”?") % {"name": token.name}
            return self.render(request, "token_revoke.html", title=title)
        was_revoked = token.revoked_at is not None
        consequences = self.revoke(request, token)
        if not was_revoked:
            self.log_change(request, token, gettext_noop("Revoked."))
        messages.success(request, _("“%(name)s” was revoked.") % {"name": token.name})
        for text in consequences:
            messages.info(request, text)
        return redirect(self.url())

    def revoke(self, request: HttpRequest, token: AiToken) -> list[str]:
        """End the token, and return what else came of that."""
        bearer_tokens.revoke(token)
        return []
