"""The template tags of `{% load aigateway %}`: the AI notice, the mark and the chat."""

from typing import Any

from django.template import Context, Library
from django.utils.safestring import SafeString

from aigateway.services.registry.transparency import Notices
from aigateway.storefront import widget
from aigateway.templatetags import markup
from aigateway.values import AiUsage

register = Library()

register.simple_tag(markup.provenance_attributes, name="ai_provenance_attributes")
register.simple_tag(markup.provenance_label, name="ai_provenance_label")
register.simple_tag(widget.chat, name="ai_chat")


@register.simple_tag(takes_context=True)
def ai_transparency_notice(
    context: Context, usage: AiUsage | str, locale: str | None = None
) -> SafeString:
    return markup.notice_text(notices_of(context), usage, locale)


@register.simple_tag(takes_context=True)
def ai_notice(
    context: Context, usage: AiUsage | str, locale: str | None = None, **attributes: object
) -> SafeString:
    return markup.notice(notices_of(context), usage, locale, attributes)


def notices_of(context: Context) -> Notices:
    # The first scope lasts as long as the context, which may be rendered again. The second is the
    # outermost template's: it ends with the page, and included templates see it too.
    scopes = context.render_context.dicts
    page: dict[Any, Any] = scopes[1] if len(scopes) > 1 else {}
    notices: Notices = page.setdefault("aigateway.notices", Notices())
    return notices
