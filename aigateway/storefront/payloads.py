"""What a front end posts to a `ChatView`, as a form or as JSON, and the history that it gets."""

import json
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.utils.text import normalize_newlines
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from aigateway.storefront import endings, markdown, thumbs
from aigateway.storefront.history import History
from aigateway.storefront.sse import Refusal
from aigateway.tools.plain import plain

TEXT_FIELDS = ("message", "action", "email", "conversation", "exchange", "rating")
ACTIONS = ("", "handover", "rate")


@dataclass(frozen=True)
class Posted:
    message: str
    action: str
    email: str
    # The id of the conversation that the front end is showing, if it says.
    conversation: str
    exchange: str
    rating: str
    markdown: bool


def read(request: HttpRequest) -> Posted:
    data = json_object(request) if request.content_type == "application/json" else request.POST
    texts = {}
    for name in TEXT_FIELDS:
        value = data.get(name)
        if not isinstance(value, str | None):
            raise Refusal(_("The field “%(name)s” must be text.") % {"name": name})
        texts[name] = normalize_newlines(plain(value or "")).strip()
    if texts["action"] not in ACTIONS:
        raise Refusal(_("The actions are “handover” and “rate”."))
    return Posted(**texts, markdown=data.get("markdown") in (True, "true", "1"))


def json_object(request: HttpRequest) -> dict[str, Any]:
    try:
        data = json.loads(request.body)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise Refusal(_("Send a JSON object with a “message”."))
    return data


def shorten_to(limit: int) -> str:
    sentence = ngettext(
        "Please shorten your message to %(limit)d character.",
        "Please shorten your message to %(limit)d characters.",
        limit,
    )
    return sentence % {"limit": limit}


def exchanges_in(history: History) -> list[dict[str, Any]]:
    links = history.trusted_links()
    ratings = thumbs.given_in(history)
    shown = []
    for exchange, proposals in history.with_proposals():
        ending = exchange.current_ending or endings.Ending.ANSWERED
        is_waiting = endings.is_waiting(proposals)
        mark = endings.mark(ending, waiting=is_waiting)
        is_whole = ending == endings.Ending.ANSWERED
        shown.append(
            {
                "question": exchange.question,
                "answer": exchange.answer,
                "blocks": markdown.render(exchange.answer, links, whole=is_whole),
                "notes": exchange.notes,
                "ending": ending,
                "incomplete": mark,
                "retry": bool(mark) and not is_waiting,
                "id": str(exchange.pk) if thumbs.can_be_rated(exchange) else "",
                "rating": ratings.get(exchange.pk, ""),
            }
        )
    return shown
