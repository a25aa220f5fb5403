"""The gateway's call, with what OpenAI's clients expect on top of it."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import UUID

from django.http import HttpRequest

from aigateway.calls.call import Call
from aigateway.calls.routing import Route, Target
from aigateway.calls.runtime import Runtime
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.ledger import database
from aigateway.openai import reasoning
from aigateway.openai.questions import Question
from aigateway.providers import ChatAdapter, MessagesAdapter, ResponsesAdapter, registry
from aigateway.values import AiRequest, AiResponse, StreamCompleted, TextDelta
from aigateway.values.enums import LeastThinking

CALL_A_TOOL = "Answer by calling one of the tools, and not in words."


@dataclass(frozen=True)
class Progress:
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

    async def progress(self) -> AsyncGenerator[Progress]:
        await self.restore_reasoning()
        async with aclosing(self.events()) as batches:
            async for batch in batches:
                texts = [event.text for event in batch if isinstance(event, TextDelta)]
                if isinstance(batch[-1], StreamCompleted):
                    response = await self.for_client(batch[-1].response)
                    yield Progress(response.log_id, response.model, texts, response)
                else:
                    entry = self.admission.entry
                    assert entry
                    yield Progress(entry.id, entry.model, texts)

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
            save = partial(reasoning.save, self.request.usage_id, response)
            return await self.runtime.ledger(save)
        return response

    def fit(self, route: Route, target: Target, request: AiRequest) -> AiRequest:
        """Put the question's wishes in the terms of the model that it was routed to."""
        request = super().fit(route, target, request)
        question = self.question
        if not (question.must_call_tool or question.stop):
            return request
        adapter = registry.adapter_at(target.endpoint, target.model.name)
        options: dict[str, Any] = {}
        if question.stop:
            options[stop_option(adapter)] = list(question.stop)
        if question.must_call_tool:
            if choice := forced_choice(adapter, target):
                options["tool_choice"] = choice
            else:
                system = "\n\n".join(filter(None, [request.system, CALL_A_TOOL]))
                request = replace(request, system=system)
        return replace(request, provider_options={target.endpoint.provider: options})


def stop_option(adapter: object) -> str:
    if isinstance(adapter, ChatAdapter):
        return "stop"
    if isinstance(adapter, MessagesAdapter):
        return "stop_sequences"
    raise InvalidAiArgumentError(
        "'stop' is not supported by the model that serves this usage.", field="stop"
    )


def forced_choice(adapter: object, target: Target) -> object:
    """The option that makes the model call a tool, or None if it has none."""
    if isinstance(adapter, ChatAdapter | ResponsesAdapter):
        return "required"
    # Anthropic refuses it for the models that cannot stop reasoning.
    can_be_forced = target.profile.least_thinking in ("", LeastThinking.DISABLED)
    return {"type": "any"} if isinstance(adapter, MessagesAdapter) and can_be_forced else None
