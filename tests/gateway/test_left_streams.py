"""What a stream costs when its reader leaves before the provider has given its counts."""

import threading
from decimal import Decimal

import pytest

from aigateway import AiProviderUnavailableError, AiRequest
from aigateway.services import gateway
from tests.calls import counted, only_row
from tests.loopback import chat_deltas, sse


def in_messages(*kinds):
    starts = [
        {"type": "content_block_start", "index": index, "content_block": {"type": kind}}
        for index, kind in enumerate(kinds)
    ]
    delta = {"type": "text_delta", "text": "Green "}
    return sse(*starts, {"type": "content_block_delta", "index": len(kinds) - 1, "delta": delta})


def in_responses(*kinds):
    starts = [{"type": "response.output_item.added", "item": {"type": kind}} for kind in kinds]
    return sse(*starts, {"type": "response.output_text.delta", "delta": "Green "})


@pytest.fixture
def leave(route, server, usage):
    def leave(provider, events):
        route(provider)
        has_left = threading.Event()
        server.sends(*events, lambda: has_left.wait(10))
        with gateway.stream(AiRequest(usage, "Hi")) as stream:
            assert next(stream).text == "Green "
        has_left.set()
        row = only_row(status="aborted", estimated=True, output_tokens=2)
        assert counted(usage) == (row.cost, 0)
        return row

    return leave


@pytest.mark.parametrize(
    ("provider", "events"),
    [
        ("openai_compatible", chat_deltas("Green ")),
        ("anthropic", in_messages("text")),
        ("openai", in_responses("message")),
    ],
)
def test_a_model_that_stops_is_charged_for_what_it_showed(leave, provider, events):
    row = leave(provider, events)
    assert row.cost * 1_000_000 == row.input_tokens + 2 * row.output_tokens


@pytest.mark.parametrize(
    ("provider", "events"),
    [
        ("mistral", chat_deltas("Green ")),
        ("scaleway", chat_deltas("Green ")),
        ("anthropic", in_messages("thinking", "text")),
        ("anthropic", in_messages("redacted_thinking", "text")),
        ("openai", in_responses("reasoning", "message")),
    ],
)
def test_a_model_that_may_write_on_or_has_reasoned_is_charged_its_hold(leave, provider, events):
    row = leave(provider, events)
    assert row.cost == row.hold


def test_reported_tokens_above_the_hold_are_charged_in_full(leave):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 50_000}}}
    row = leave("anthropic", [*sse(start), *in_messages("thinking", "text")])
    assert row.hold < row.cost == Decimal("0.050004")


def test_a_body_that_ends_early_is_charged_like_a_lost_one(route, server, usage):
    route("anthropic")
    server.sends(*in_messages("thinking", "text"))
    with pytest.raises(AiProviderUnavailableError):
        list(gateway.stream(AiRequest(usage, "Hi")))
    row = only_row(reason="answer_cut")
    assert row.cost == row.hold
