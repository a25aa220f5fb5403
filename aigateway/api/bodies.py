"""JSON in and JSON out, whatever the host's settings and the `Accept` header say."""

import json
from collections.abc import Iterable
from decimal import Decimal
from typing import IO, Any, NoReturn

from django.utils.translation import gettext as _
from rest_framework import exceptions, negotiation, parsers, renderers
from rest_framework.request import Request

from aigateway.values.secret import Secret

JSON = "application/json"
MAX_BYTES = 64 * 1024
MAX_DEPTH = 8


class TooLarge(exceptions.APIException):
    status_code = 413
    default_code = "too_large"


class Body(dict[str, Any]):
    """Prints nothing: a debug page shows every variable, and any field may hold a key."""

    def __repr__(self) -> str:
        return "<request body>"


class Number(Decimal):
    """A refusal quotes it as it was sent, and not as Decimal('…')."""

    def __repr__(self) -> str:
        return str(self)


def exact(text: str) -> int | Decimal:
    """To JSON, 10.0 is as much an integer as 10."""
    number = Number(text)
    is_whole = number.adjusted() < 20 and number == number.to_integral_value()
    return int(number) if is_whole else number


def no_constant(name: str) -> NoReturn:
    raise ValueError(name)


def no_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise exceptions.ParseError(_("The body gives one name twice in the same object."))
    return members


def is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(is_deeper(each, levels - 1) for each in inner)


class Parser(parsers.BaseParser):
    media_type = JSON

    def parse(self, stream: IO[bytes], media_type: Any = None, parser_context: Any = None) -> Body:
        raw = stream.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise TooLarge(_("The body may have %(most)s bytes at most.") % {"most": MAX_BYTES})
        try:
            data = json.loads(
                raw,
                parse_float=exact,
                parse_constant=no_constant,
                object_pairs_hook=no_duplicates,
            )
        except json.JSONDecodeError as error:
            raise exceptions.ParseError(
                _("The body is not valid JSON, at line %(line)s, column %(column)s.")
                % {"line": error.lineno, "column": error.colno}
            ) from None
        except (ValueError, ArithmeticError, RecursionError):
            raise exceptions.ParseError(
                _("The body is not UTF-8, is nested too deep, or has a number out of range.")
            ) from None
        if not isinstance(data, dict) or is_deeper(data, MAX_DEPTH):
            raise exceptions.ParseError(
                _("The body must be a JSON object, at most %(most)s levels deep.")
                % {"most": MAX_DEPTH}
            )
        if "api_key" in data:
            data["api_key"] = Secret(data["api_key"])
        return Body(data)


def body_of(request: Request) -> Body:
    # A chunked body looks like no body, and must not pass for a change of nothing.
    if not isinstance(request.data, Body):
        raise exceptions.ParseError(_("Send a JSON object, with a Content-Length header."))
    return request.data


class Renderer(renderers.JSONRenderer):
    ensure_ascii = False
    compact = True
    strict = True


class Negotiation(negotiation.BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[Any]) -> Parser:
        if request._request.content_type != JSON:
            raise exceptions.UnsupportedMediaType("", _("The body must be application/json."))
        return Parser()

    def select_renderer(
        self, request: Request, renderers: Iterable[Any], format_suffix: str | None = None
    ) -> tuple[Renderer, str]:
        return Renderer(), JSON
