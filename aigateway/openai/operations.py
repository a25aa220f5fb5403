"""The API's operations, apart from how a request arrives: over HTTP, or from this process."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.http import HttpRequest

from aigateway.calls import snapshots
from aigateway.calls.embedding import Embedding
from aigateway.calls.routing import route_for
from aigateway.calls.runtime import Runtime
from aigateway.ledger import database
from aigateway.openai import chat_requests, embeddings, fields, responses_requests
from aigateway.openai.calls import ClientCall
from aigateway.openai.chat_answers import ChatAnswer
from aigateway.openai.errors import ApiError, api_error
from aigateway.openai.fields import Fields
from aigateway.openai.questions import Question
from aigateway.openai.responses_answers import ResponsesAnswer
from aigateway.values import AiActor, AiActorType, AiAudience, AiUsage
from aigateway.values.validation import CORRELATION_ID

# What kind of person a client means by `user`.
ACTOR_TYPES = {
    AiAudience.PUBLIC: AiActorType.VISITOR,
    AiAudience.CUSTOMER: AiActorType.CUSTOMER,
    AiAudience.ADMIN: AiActorType.ADMIN,
    AiAudience.SYSTEM: AiActorType.SYSTEM,
}


@dataclass(frozen=True)
class Caller:
    """Unless a request names a person, it is made for `actor`, or else for `http_request`'s."""

    usage: AiUsage
    actor: AiActor | None = None
    http_request: HttpRequest | None = None
    # The header by which OpenAI's clients name a request.
    client_request_id: str = ""

    @property
    def correlation_id(self) -> str | None:
        found = CORRELATION_ID.fullmatch(self.client_request_id)
        return found[0] if found else None

    def actor_in(self, body: Fields) -> AiActor | None:
        for name in ("safety_identifier", "user"):
            if person := (body.get(name, str) or "").strip():
                return AiActor(ACTOR_TYPES[self.usage.audience], person, user_id=person)
        return self.actor


@dataclass(frozen=True)
class ApiReply:
    body: bytes
    status: int
    headers: dict[str, str]

    @classmethod
    def of(cls, body: dict[str, Any], log_id: UUID | None = None) -> "ApiReply":
        return cls(json.dumps(body).encode(), 200, request_id(log_id))

    @classmethod
    def failed(cls, error: Exception) -> "ApiReply":
        told = api_error(error)
        return cls(json.dumps(told.body()).encode(), told.status, told.headers())


def request_id(log_id: UUID | None) -> dict[str, str]:
    return {"X-Request-Id": str(log_id)} if log_id else {}


class Operation(ABC):
    @abstractmethod
    async def whole(self, runtime: Runtime) -> ApiReply: ...


class Completion(Operation):
    """An answer from a model, in either format."""

    def __init__(
        self, caller: Caller, body: Fields, question: Question, writer: ChatAnswer | ResponsesAnswer
    ) -> None:
        actor = caller.actor_in(body)
        request = replace(question.request, actor=actor, correlation_id=caller.correlation_id)
        self.question = replace(question, request=request)
        self.http_request = caller.http_request
        self.writer = writer
        # Known once the stream has begun.
        self.headers: dict[str, str] = {}

    async def whole(self, runtime: Runtime) -> ApiReply:
        call = ClientCall(self.question, runtime, self.http_request)
        [progress] = [each async for each in call.progress()]
        assert progress.response
        return ApiReply.of(self.writer.whole(progress, progress.response), progress.log_id)

    async def chunks(self, runtime: Runtime) -> AsyncGenerator[Sequence[str]]:
        """The first chunk is empty. Until then a failure is raised, and can still be a status."""
        call = ClientCall(self.question, runtime, self.http_request)
        async with aclosing(call.progress()) as answer:
            progress = await anext(answer, None)
            assert progress
            self.headers = request_id(progress.log_id)
            yield [""]
            try:
                while progress:
                    yield ["".join(self.writer.events(progress))]
                    progress = await anext(answer, None)
            except Exception as error:
                yield [self.writer.failure(api_error(error))]


class Embeddings(Operation):
    def __init__(self, caller: Caller, body: Fields) -> None:
        self.usage = caller.usage
        self.correlation_id = caller.correlation_id
        self.actor = caller.actor_in(body)
        self.asked = embeddings.read(body)

    async def whole(self, runtime: Runtime) -> ApiReply:
        embedding = Embedding(runtime, self.usage, self.asked.texts, self.asked.dimensions)
        result = await embedding.run(self.actor, self.correlation_id)
        return ApiReply.of(embeddings.answer(self.asked, result), result.log_id)


class Models(Operation):
    """The usage, and the model that serves it now. A request may name either, or any other."""

    def __init__(self, caller: Caller, wanted: str) -> None:
        self.usage = caller.usage
        self.wanted = wanted

    async def whole(self, runtime: Runtime) -> ApiReply:
        if self.wanted:
            return ApiReply.of(model_entry(self.wanted))
        with database.outage_as_ai_error():
            target = route_for(await runtime.ledger(snapshots.current), self.usage).target
        names = [self.usage.id, target.model.name] if target else [self.usage.id]
        return ApiReply.of({"object": "list", "data": [model_entry(name) for name in names]})


def model_entry(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "aigateway"}


def chat_completion(caller: Caller, body: Fields) -> Completion:
    return Completion(caller, body, chat_requests.read(caller.usage, body), ChatAnswer(body))


def response(caller: Caller, body: Fields) -> Completion:
    question = responses_requests.read(caller.usage, body)
    return Completion(caller, body, question, ResponsesAnswer(body))


POSTED: dict[str, Callable[[Caller, Fields], Operation]] = {
    "chat/completions": chat_completion,
    "responses": response,
    "embeddings": Embeddings,
}


def read(caller: Caller, method: str, path: str, body: Callable[[], bytes]) -> Operation:
    """The operation at `path`, which follows /v1/. Reading it calls no database and no model."""
    path = path.strip("/")
    resource, _, wanted = path.partition("/")
    if path not in POSTED and resource != "models":
        served = ", ".join(f"/{name}" for name in (*POSTED, "models"))
        raise ApiError(f"There is no such operation. The gateway serves {served}.", 404)
    allowed = "POST" if path in POSTED else "GET"
    if method != allowed:
        raise ApiError(f"Only {allowed} is accepted.", 405, allow=allowed)
    if path in POSTED:
        return POSTED[path](caller, fields.decode(body()))
    return Models(caller, wanted)
