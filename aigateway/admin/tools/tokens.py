"""MCP tokens: what lets an outside assistant work for a staff member."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth import get_user_model
from django.db import router
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import NoReverseMatch, URLPattern
from django.utils.decorators import method_decorator
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop, ngettext
from django.views.decorators.debug import sensitive_variables

from aigateway import mcp, pagination
from aigateway.admin.common import display
from aigateway.admin.common.display import Notice, counted
from aigateway.admin.common.filters import cursor_of
from aigateway.admin.common.links import Links
from aigateway.admin.screens import DetailScreen, require
from aigateway.admin.tools import risks
from aigateway.admin.tools.token_form import TokenForm
from aigateway.admin.tools.tool_list import permission_labels, tool_lines
from aigateway.mcp.tokens import valid_tokens
from aigateway.models import AiProposal, AiShopSetting, AiToken, AiToolCallLog

THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class TokenLine:
    token: AiToken
    # None if the account is gone.
    owner: Any
    permissions: list[str]

    def badge(self) -> SafeString:
        if self.token.revoked_at:
            return display.badge(_("Revoked"))
        if not self.token.is_valid:
            return display.badge(_("Expired"))
        if not (self.owner and self.owner.is_active and getattr(self.owner, "is_staff", False)):
            return display.badge(_("Its owner has no access"), "warning")
        return display.badge(_("Valid"), "good")


def token_lines(tokens: list[AiToken]) -> list[TokenLine]:
    # Not through the relation: users may live in another database. Nor from a replica, which lags.
    model = get_user_model()
    users = model._default_manager.using(router.db_for_write(model))
    owners = users.in_bulk({token.user_id for token in tokens})
    labels = permission_labels(name for token in tokens for name in token.permissions)
    return [
        TokenLine(token, owners.get(token.user_id), [labels[name] for name in token.permissions])
        for token in tokens
    ]


def endpoint_of(request: HttpRequest) -> str:
    try:
        return mcp.endpoint_url(request)
    except NoReverseMatch:
        return ""


def server_notices(request: HttpRequest, links: Links) -> list[Notice]:
    shop, url = AiShopSetting.load(), endpoint_of(request)
    switch = links.to_field(AiShopSetting, None, "mcp_enabled")
    if not url:
        text = _("The MCP server has no address. A developer must include aigateway.urls.")
        return [Notice(text, "bad")]
    if not shop.mcp_enabled:
        return [
            Notice(
                _("The MCP server is off, so no token works."), "warning", switch, _("Turn it on")
            )
        ]
    if not shop.enabled:
        text = _("AI is off for the whole shop, so no token works.")
        return [
            Notice(text, "warning", links.to_field(AiShopSetting, None, "enabled"), _("Fix this"))
        ]
    notices = [
        Notice(
            _("The MCP server is on, at %(url)s") % {"url": url}, "good", switch, _("Turn it off")
        )
    ]
    if not request.is_secure() and urlsplit(url).hostname not in THIS_MACHINE:
        notices.append(
            Notice(_("This address is not https, so a token would travel in the clear."))
        )
    return notices


class Tokens(DetailScreen):
    """With "add", a person makes, sees and revokes their own. "view" and "change" are for all."""

    model = AiToken
    label = gettext_lazy("MCP tokens")
    views = ("changelist", "add", "change", "history")

    def get_urls(self) -> list[URLPattern]:
        revoke = self.route("<object_id>/revoke/", self.revoke_view, self.url_name("revoke"))
        return [revoke, *super().get_urls()]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_view_permission(request) or self.has_add_permission(request)

    def may_revoke(self, request: HttpRequest, token: AiToken) -> bool:
        return token.user_id == request.user.pk or self.has_change_permission(request)

    def get_queryset(self, request: HttpRequest) -> QuerySet[AiToken]:
        tokens = super().get_queryset(request).defer("digest")
        everyone = super().has_view_permission(request)
        return tokens if everyone else tokens.filter(user_id=request.user.pk)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        require(self.has_view_permission(request))
        links, tokens = self.links(request), self.get_queryset(request)
        before, valid = cursor_of(request), valid_tokens().values("pk")
        ended = pagination.older_than(tokens.exclude(pk__in=valid), before)
        found = pagination.first_page(ended.order_by(*pagination.NEWEST_FIRST))
        return self.render(
            request,
            "tokens.html",
            intro=_(
                "A token lets an outside assistant use the shop's tools with some of its owner's "
                "rights. Whatever it proposes waits for approval."
            ),
            notices=server_notices(request, links),
            tools=[(_("Create a token"), links.to(self.model, view="add"))],
            lines=token_lines([*(() if before else tokens.filter(pk__in=valid)), *found.rows]),
            risky=mcp.risky_tokens(),
            found=found,
            before=before,
        )

    @method_decorator(sensitive_variables())
    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        require(self.has_add_permission(request))
        form = TokenForm(request.POST if request.method == "POST" else None, request.user)
        notices = server_notices(request, self.links(request))
        if not (secret := form.create()):
            title = _("Create a token")
            return self.render(request, "token_add.html", title=title, form=form, notices=notices)
        token, url = mcp.find_token(secret), endpoint_of(request)
        assert token
        self.log_addition(request, token, [{"added": {}}])
        # In the answer to the POST, since a redirect would need the secret kept somewhere. Rendered
        # here, where an error report leaves out the variables. The admin forbids caching it.
        page = self.render(
            request,
            "token_secret.html",
            title=token.name,
            token=token,
            notices=[*notices, *risks.of_offer(mcp.token_offer(token))],
            secret=secret,
            command=url and mcp.client_command(url, secret),
            config=url and mcp.client_config(url, secret),
        )
        page["Content-Location"] = self.links(request).to(self.model, token.pk)
        return page.render()

    def detail(self, request: HttpRequest, token: AiToken) -> HttpResponse:
        links = self.links(request)
        offer = mcp.token_offer(token)
        return self.render(
            request,
            "token.html",
            title=token.name,
            line=token_lines([token])[0],
            lines=tool_lines(offer.tools, links),
            notices=risks.of_offer(offer),
            may_revoke=not token.revoked_at and self.may_revoke(request, token),
            tools=[
                (_("Proposals"), links.to(AiProposal, q=token.pk, status="all")),
                (_("Tool calls"), links.to(AiToolCallLog, token=token.pk)),
                (_("History"), links.to(self.model, token.pk, "history")),
            ],
        )

    def revoke_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        require(self.has_view_permission(request))
        if (token := self.get_object(request, object_id)) is None:
            return self.missing(request)
        require(self.may_revoke(request, token))
        if request.method != "POST":
            title = _("Revoke “%(name)s”?") % {"name": token.name}
            return self.render(request, "token_revoke.html", title=title)
        was_revoked, rejected = token.revoked_at, mcp.revoke_token(token, request.user)
        if not was_revoked:
            self.log_change(request, token, gettext_noop("Revoked."))
        messages.success(request, _("“%(name)s” was revoked.") % {"name": token.name})
        if rejected:
            text = ngettext(
                "%(count)s proposal was rejected.", "%(count)s proposals were rejected.", rejected
            )
            messages.info(request, counted(text, rejected))
        return redirect(self.url())
