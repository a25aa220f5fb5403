"""Gives every error of the API one shape: a code, a message, and the field at fault, if any."""

import logging
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from django.core.exceptions import PermissionDenied
from django.db import InterfaceError, OperationalError
from django.utils.translation import gettext_noop
from rest_framework import exceptions, serializers
from rest_framework.response import Response

from aigateway.exceptions import (
    AiError,
    AiKeyDecryptionError,
    AiLedgerUnavailableError,
    AiProviderUnavailableError,
    AiResourceInUseError,
)
from aigateway.ledger.entries import storable
from aigateway.services import explainer
from aigateway.services.writer.inputs import refusal

logger = logging.getLogger("aigateway")

CODES = {
    AiResourceInUseError: "in_use",
    AiKeyDecryptionError: "key_unreadable",
    AiProviderUnavailableError: "provider_unavailable",
}


class ErrorSerializer(serializers.Serializer[object]):
    code = serializers.CharField(help_text="Stable, and the same in every language.")
    detail = serializers.CharField(help_text="What to fix, in the request's language.")
    field = serializers.CharField(allow_null=True, help_text="The field or parameter at fault.")


def respond(error: Exception, context: object) -> Response | None:
    if isinstance(error, AiLedgerUnavailableError | OperationalError | InterfaceError):
        logger.warning("The AI API could not use the database.", exc_info=error)
        outage = AiLedgerUnavailableError("The database could not be used.")
        return response(503, "database_unavailable", explainer.explain(outage))
    if isinstance(error, AiError):
        status = 409 if isinstance(error, AiResourceInUseError) else 422
        code = CODES.get(type(error), "invalid")
        field = getattr(error, "field", "")
        return response(status, code, explainer.explain(error), field)
    if isinstance(error, PermissionDenied):
        error = exceptions.PermissionDenied()
    if not isinstance(error, exceptions.APIException):
        return None
    # A host's authentication class may give a list or a dict of its own.
    detail = error.detail if isinstance(error.detail, str) else error.default_detail
    refused = response(error.status_code, error.default_code, str(detail))
    if challenge := getattr(error, "auth_header", None):
        refused["WWW-Authenticate"] = challenge
    return refused


def response(status: int, code: str, detail: str, field: str = "") -> Response:
    error = {"code": code, "detail": storable(detail), "field": storable(field[:80]) or None}
    return Response(ErrorSerializer(error).data, status)


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise refusal(
                name,
                gettext_noop("%(name).80r is not accepted here. Accepted: %(names)s."),
                name=name,
                names=", ".join(get_close_matches(name[:80], known) or known) or "-",
            )
