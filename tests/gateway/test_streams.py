import json

import pytest

from aigateway import (
    AiGuardrailBlockedError,
    AiOutputSchema,
    AiRequest,
    AiToolCall,
    AiToolDefinition,
    StreamCompleted,
    TextDelta,
    ToolCallReceived,
    UnknownAiUsageError,
)
from aigateway.services import gateway
from tests.calls import only_row
from tests.loopback import chat_ending, sse

pytest_plugins = ["aigateway.testing.plugin"]

SEARCH = AiToolDefinition("search", "Finds teas.", {"type": "object"})
BODY = {"type": "string", "contentMediaType": "text/html"}
PAGE = AiOutputSchema("page", {"type": "object", "properties": {"body": BODY}})
COUNT = AiOutputSchema("count", {"type": "object", "required": ["tins"]})


def test_a_stream_gives_deltas_then_tool_calls_then_the_response(provider, usage):
    call = {"index": 0, "id": "c1", "function": {"name": "search", "arguments": "{}"}}
    provider.sends(
        *sse({"choices": [{"delta": {"content": "Hm."}}]}),
        *sse({"choices": [{"delta": {"tool_calls": [call]}}]}),
        *chat_ending(finish="tool_calls"),
    )
    *events, last = gateway.stream(AiRequest(usage, "Hi", tools=[SEARCH]))
    assert events == [TextDelta("Hm."), ToolCallReceived(AiToolCall("c1", "search"))]
    assert isinstance(last, StreamCompleted)


def test_a_stream_checks_nothing_until_it_is_iterated(provider):
    events = gateway.stream(AiRequest("shop.unknown", "Hi"))
    with pytest.raises(UnknownAiUsageError):
        next(events)


def test_a_stream_ends_with_what_a_whole_call_returns(scripted_ai, usage):
    request = AiRequest(usage, "How many?", output_schema=COUNT)
    for _ in range(2):
        scripted_ai.streams('{"tins"', ": 3}")

    whole = gateway.complete(request)
    streamed = list(gateway.stream(request))[-1].response

    assert streamed.data == {"tins": 3}
    assert vars(streamed) == vars(whole) | {"log_id": streamed.log_id}
    assert only_row(pk=streamed.log_id).status == "succeeded"


def test_a_streamed_answer_that_misses_its_schema_is_annotated(scripted_ai, usage):
    scripted_ai.streams("{", "}")
    *_, last = gateway.stream(AiRequest(usage, "How many?", output_schema=COUNT))
    assert last.response.data is None
    assert [verdict.reason for verdict in last.response.annotations()] == ["schema_mismatch"]


def test_streamed_html_comes_clean_in_one_delta_or_not_at_all(scripted_ai, usage):
    request = AiRequest(usage, "Write.", output_schema=PAGE)
    scripted_ai.streams('{"body": "<p onclick=', 'x>Tea</p>"}')
    scripted_ai.streams('{"body": ', "7}")

    delta, _ = gateway.stream(request)

    assert json.loads(delta.text) == {"body": "<p>Tea</p>"}
    with pytest.raises(AiGuardrailBlockedError):
        next(gateway.stream(request))
