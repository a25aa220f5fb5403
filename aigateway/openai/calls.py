"""Makes the gateway's call for an OpenAI client, and adds what such clients expect of it."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID

from django.http import HttpRequest

from aigateway import actors
from aigateway.calls.call import Call
from aigateway.calls.routing import Route, Target
from aigateway.calls.runtime import Runtime
from aigateway.ledger import database
from aigateway.openai import native_options, reasoning
from aigateway.openai.questions import Question
from aigateway.openai.stop_sequences import StopSequences
from aigateway.providers import registry
from aigateway.values import AiRequest, AiResponse, StreamCompleted, TextDelta

CALL_A_TOOL = "Answer by calling one of the tools, and not in words."


@dataclass(frozen=True)
class AnswerProgress:
    """What has come of an answer since the last one. Only the last has the `response`."""

    log_id: UUID
    model: str
    texts: Sequence[str]
    response: AiResponse | None = None


class ClientCall(Call):
    def __init__(
        self, question: Question, runtime: Runtime, http_request: HttpRequest | None
    ) -> None:
        super().__init__(
            question.request, runtime, http_request=http_request, stream=question.stream
        )
        self.question = question

    async def progress(self) -> AsyncGenerator[AnswerProgress]:
        await self.restore_reasoning()
        stop = StopSequences(self.question.stop)
        async with aclosing(self.events()) as batches:
            async for batch in batches:
                texts = [event.text for event in batch if isinstance(event, TextDelta)]
                if isinstance(batch[-1], StreamCompleted):
                    texts = stop.let_through(texts, last=True)
                    response = await self.for_client(stop.cut(batch[-1].response))
                    yield AnswerProgress(response.log_id, response.model, texts, response)
                else:
                    entry = self.admission.entry
                    assert entry
                    yield AnswerProgress(entry.id, entry.model, stop.let_through(texts, last=False))

    async def restore_reasoning(self) -> None:
        request = self.request
        if any(map(reasoning.secret_of, request.messages)):
            with database.outage_as_ai_error():
                restore = partial(reasoning.restore, request.usage_id, request.messages)
                messages = await self.runtime.ledger(restore)
            self.request = replace(request, messages=tuple(messages))

    async def for_client(self, response: AiResponse) -> AiResponse:
        if self.question.one_tool_call and len(response.tool_calls) > 1:
            # The model asks for the others on its next turn. Its reasoning names them all.
            return replace(response, tool_calls=response.tool_calls[:1], provider_state=None)
        if response.tool_calls and (response.provider_state or {}).get("state"):
            owner = actors.owner_of(self.admission.actor)
            save = partial(reasoning.save, self.request.usage_id, response, owner)
            return await self.runtime.ledger(save)
        return response

    def fit(self, route: Route, target: Target, request: AiRequest) -> AiRequest:
        """Put the question's wishes in the terms of the model that it was routed to."""
        request = super().fit(route, target, request)
        question = self.question
        if not (question.must_call_tool or question.stop):
            return request
        adapter = registry.adapter_at(target.endpoint, target.profile.family)
        options = native_options.for_stop(adapter, list(question.stop)) if question.stop else {}
        if question.must_call_tool:
            forcing = native_options.for_forced_call(adapter, target.profile)
            options |= forcing
            if not forcing:
                system = "\n\n".join(filter(None, [request.system, CALL_A_TOOL]))
                request = replace(request, system=system)
        return replace(request, provider_options={target.endpoint.provider: options})
