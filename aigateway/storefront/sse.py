"""An answer as server-sent events, delivered one by one on WSGI and on ASGI."""

import json
import logging
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.core.serializers.json import DjangoJSONEncoder
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    JsonResponse,
    StreamingHttpResponse,
)
from django.utils.log import log_response

from aigateway.agent import AgentRun, ToolStarted
from aigateway.calls.call import Call
from aigateway.calls.runtime import Runtime
from aigateway.calls.streams import Stream
from aigateway.exceptions import (
    AiBudgetExceededError,
    AiError,
    AiGuardrailBlockedError,
    AiRateLimitExceededError,
    AiUsageViolationError,
    InvalidAiArgumentError,
    UnknownAiUsageError,
)
from aigateway.ledger import database
from aigateway.services.explainer import explain_to_visitor
from aigateway.storefront.asgi import AsyncBody
from aigateway.storefront.runtimes import Asgi, VisitorLeft, Wsgi
from aigateway.values import AiRequest, TextDelta, validation
from aigateway.values.usage import GUARDRAIL_NAME as SNAKE_CASE

logger = logging.getLogger("aigateway")

HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-store, no-transform",
    # GZipMiddleware, which would hold small pieces back, leaves an encoded response alone.
    "Content-Encoding": "identity",
    "X-Accel-Buffering": "no",
}
# Faults in the shop's code, which its developer must see.
BUGS = (AiUsageViolationError, InvalidAiArgumentError, UnknownAiUsageError)


@dataclass(frozen=True, slots=True)
class ServerEvent:
    name: str
    data: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        validation.matching(SNAKE_CASE, self.name, "name", "is in snake_case")

    def __str__(self) -> str:
        # JSON has no line break, so no text can end the event or start another.
        return f"event: {self.name}\ndata: {json.dumps(self.data, cls=DjangoJSONEncoder)}\n\n"


class Refusal(Exception):
    """Ends a stream with a `message` for the person, and with `status` if it has not begun."""

    def __init__(self, message: str, status: int = 400, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.retry_after = retry_after

    def response(self, request: HttpRequest) -> HttpResponse:
        response = JsonResponse({"error": self.message}, status=self.status)
        if self.retry_after:
            response["Retry-After"] = self.retry_after
        # Left to Django, each 503 would be mailed to the administrators as a server error.
        line = (response.reason_phrase, request.path)
        log_response("%s: %s", *line, response=response, request=request, level="warning")
        return response


Events = AsyncGenerator[Sequence[ServerEvent]]
Describe = Callable[[Any], Iterable[ServerEvent]]
Explain = Callable[[Exception], str]


def describe_tools(event: object) -> list[ServerEvent]:
    """Says that a tool is at work, and nothing of which."""
    return [ServerEvent("tool")] if isinstance(event, ToolStarted) else []


def event_stream(
    request: HttpRequest,
    source: AiRequest | AgentRun,
    *,
    describe: Describe = describe_tools,
    explain: Explain = explain_to_visitor,
) -> HttpResponseBase:
    """Answer with `delta` events, then `done` or `error`; or with a status if none can be sent.

    `describe(event)` gives what to send for each event that is not text. It may use the database.
    """
    return respond(request, partial(server_events, request, source, describe), explain)


aevent_stream = sync_to_async(event_stream)


async def server_events(
    request: HttpRequest, source: AiRequest | AgentRun, describe: Describe, runtime: Runtime
) -> Events:
    def described(event: object) -> list[ServerEvent]:
        return list(describe(event))

    batches: AsyncGenerator[Sequence[object]]
    if isinstance(source, AgentRun):
        batches = source.events(runtime)
    else:
        batches = Call(source, runtime, http_request=request, stream=True).events()
    async with aclosing(batches):
        async for batch in batches:
            events = []
            for event in batch:
                if isinstance(event, TextDelta):
                    events.append(ServerEvent("delta", {"text": event.text}))
                else:
                    events += await runtime.blocking(partial(described, event))
            if events:
                yield events


def respond(
    request: HttpRequest, produce: Callable[[Runtime], Events], explain: Explain
) -> HttpResponseBase:
    try:
        return start(request, partial(chunks, produce, explain=explain))
    except BUGS:
        raise
    except (AiError, Refusal) as error:
        return refusal_for(error, explain).response(request)


def start(
    request: HttpRequest, chunks_with: Callable[[Asgi | Wsgi], AsyncGenerator[Sequence[str]]]
) -> HttpResponseBase:
    """Waits for a first, empty chunk, since the status cannot change once it has left."""
    body: Stream[str] | AsyncBody
    try:
        # Django reads to its end, before sending any of it, an iterator of the wrong kind.
        if isinstance(request, ASGIRequest):
            body = AsyncBody(chunks_with(Asgi()))
            body.begin()
        else:
            body = Stream(chunks_with(Wsgi(request)))
            next(body)
    except VisitorLeft:
        return HttpResponse(status=204)
    return StreamingHttpResponse(body, headers=HEADERS)


async def chunks(
    produce: Callable[[Runtime], Events], runtime: Asgi | Wsgi, explain: Explain
) -> AsyncGenerator[Sequence[str]]:
    """The first chunk is empty, and tells that the answer has begun."""
    with runtime.watching():
        async with aclosing(produce(runtime)) as batches:
            with database.outage_as_ai_error():
                batch = await anext(batches, None)
            yield [""]
            try:
                await runtime.let_go()  # Of what the middleware has opened since.
                while batch:
                    yield ["".join(map(str, batch))]
                    runtime.check_visitor()
                    batch = await anext(batches, None)
                last = ServerEvent("done")
            except VisitorLeft:
                return
            except Exception as error:
                if isinstance(error, BUGS) or not isinstance(error, AiError | Refusal):
                    logger.exception("A streamed answer failed.")
                last = ServerEvent("error", {"error": refusal_for(error, explain).message})
    yield [str(last)]


def refusal_for(error: Exception, explain: Explain) -> Refusal:
    match error:
        case Refusal():
            return error
        case AiRateLimitExceededError() | AiBudgetExceededError(per_person=True):
            return Refusal(explain(error), 429, error.retry_after)
        case AiGuardrailBlockedError():
            return Refusal(explain(error), 400)
    return Refusal(explain(error), 503)
