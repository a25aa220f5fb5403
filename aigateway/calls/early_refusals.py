"""Logs a request that an interface, such as the chat, refuses before the gateway sees it."""

from contextlib import suppress

from django.http import HttpRequest

from aigateway import actors
from aigateway.calls.admission import Admission, Quote
from aigateway.calls.routing import Route
from aigateway.calls.runtime import SYNC, finish
from aigateway.exceptions import AiError
from aigateway.values import AiUsage


def log(usage: AiUsage, request: HttpRequest, refusal: AiError) -> None:
    """Write the row that the gateway would, had it raised `refusal` itself."""

    def refuse(route: Route) -> Quote:
        raise refusal

    admission = Admission(SYNC, usage, actors.actor_of(request, usage))
    with suppress(AiError):
        finish(admission.open(refuse))
