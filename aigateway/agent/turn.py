"""One call of a run.

A run keeps its conversation in the native form, whatever the model. Nudges and text calls are
written out last, after the checks and the delimiters, which thus never take either for something
that the person typed.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from aigateway.agent import text_calls
from aigateway.calls import plans
from aigateway.calls.call import Call
from aigateway.calls.routing import Route, Target
from aigateway.guardrails.base import Stage
from aigateway.guardrails.untrusted import Delimited
from aigateway.providers.base import Answer
from aigateway.values import AiCapability, AiFinishReason, AiMessage, TextDelta


@dataclass(frozen=True)
class Nudged(AiMessage):
    """A message after which the loop says something of its own."""

    nudges: tuple[str, ...] = ()


class Turn(Call):
    optional_capabilities = (AiCapability.TOOLS,)
    # Set while the model makes its calls in text.
    call_filter: text_calls.CallFilter | None = None
    broken_call = False

    def make_plan(self, route: Route, target: Target, text: Delimited) -> plans.Plan:
        request, self.call_filter = self.outgoing, None
        system, messages = text.system, list(with_nudges(text.messages))
        if not (request.tools and AiCapability.TOOLS in target.model.capabilities):
            messages = text_calls.spelled_out(messages)
            if request.tools:
                system = text_calls.described(system, request.tools)
                request, self.call_filter = replace(request, tools=()), text_calls.CallFilter()
        text = Delimited(system, messages, text.verdict)
        return plans.plan(route, target, request, text, self.stream)

    def deltas(self, texts: list[str], *, last: bool = False) -> list[TextDelta]:
        deltas = super().deltas(texts, last=last)
        if self.call_filter is None:
            return deltas
        pieces = [self.call_filter.let_through(delta.text) for delta in deltas]
        if last:
            pieces.append(self.call_filter.rest())
        return [TextDelta(piece) for piece in pieces if piece]

    async def check_answer(self, answer: Answer) -> tuple[Answer, object]:
        answer, data = await super().check_answer(answer)
        if self.call_filter is None:
            return answer, data
        try:
            if (call := text_calls.call_in(answer.text)) is None:
                return answer, data
        except text_calls.BrokenCall:
            call = None
        refused = answer.finish_reason == AiFinishReason.CONTENT_FILTER
        may_call = self.request.allow_tool_calls and not (refused or answer.tool_calls)
        if may_call and call:
            reason = AiFinishReason.TOOL_CALLS
            return replace(answer, text="", tool_calls=[call], finish_reason=reason), None
        self.broken_call = may_call
        return replace(answer, text="", state=None), None


class LaterTurn(Turn):
    """The person has said nothing new, so there is no request to count and no input to check."""

    async def prepare(self) -> None:
        await super().prepare()
        self.admission.counts_as_request = False

    async def check(self, stage: Stage, text: str) -> None:
        if stage == "output":
            await super().check(stage, text)


def nudged(message: AiMessage, nudge: str) -> AiMessage:
    earlier = getattr(message, "nudges", ())
    return Nudged(**{**vars(message), "nudges": (*earlier, nudge)}) if nudge else message


def with_nudges(messages: Iterable[AiMessage]) -> Iterator[AiMessage]:
    for message in messages:
        yield message
        yield from map(AiMessage.user, getattr(message, "nudges", ()))
