"""What a stream costs when its reader leaves before the provider has given its counts."""

import asyncio
import threading
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.db import transaction

from aigateway import AiProviderUnavailableError, AiRequest
from aigateway.calls import draining
from aigateway.models import AiUsageLog
from aigateway.services import gateway
from aigateway.signals import call_settled
from tests.calls import counted, only_row, until
from tests.loopback import CUT, chat_deltas, chat_ending, sse

pytestmark = pytest.mark.django_db(transaction=True)

# 10 tokens in at $1 a million, and 500 out at $2.
BILLED = Decimal("0.00101")
ENDING = chat_ending(tokens=(10, 500))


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
    def leave(provider, events, ending=()):
        route(provider)
        has_left = threading.Event()
        server.sends(*events, lambda: has_left.wait(10), *ending)
        with gateway.stream(AiRequest(usage, "Hi")) as stream:
            assert next(stream).text == "Green "
        has_left.set()
        draining.wait()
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
def test_a_left_stream_whose_counts_never_come_is_charged_its_hold(leave, provider, events):
    row = leave(provider, events)
    assert row.cost == row.hold


def test_reported_tokens_above_the_hold_are_charged_in_full(leave):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 50_000}}}
    row = leave("anthropic", [*sse(start), *in_messages("thinking", "text")])
    assert row.hold < row.cost == Decimal("0.058192")


def test_a_body_that_ends_early_is_charged_like_a_lost_one(route, server, usage):
    route("anthropic")
    server.sends(*in_messages("thinking", "text"))
    with pytest.raises(AiProviderUnavailableError):
        list(gateway.stream(AiRequest(usage, "Hi")))
    row = only_row(reason="answer_cut")
    assert row.cost == row.hold


@pytest.fixture
def writes_on(route, server):
    """A provider that finishes its answer once this event is set."""
    route("mistral")
    has_left = threading.Event()
    for _ in range(3):
        server.sends(
            *chat_deltas("Green "), lambda: has_left.wait(10), *chat_deltas("tea."), *ENDING
        )
    return has_left


def charges():
    return list(AiUsageLog.objects.values_list("status", "cost", "estimated"))


def test_left_streams_are_read_on_by_a_few_threads(writes_on, usage, monkeypatch):
    monkeypatch.setattr(draining, "MAX_THREADS", 2)
    for _ in range(3):
        with gateway.stream(AiRequest(usage, "Hi")) as stream:
            next(stream)

    assert AiUsageLog.objects.filter(status="pending").count() == 3
    # A process waits for such threads before it exits.
    assert [t.daemon for t in threading.enumerate() if t.name == draining.NAME] == [False, False]
    writes_on.set()
    draining.wait()
    assert charges() == [("aborted", BILLED, False)] * 3
    assert counted(usage) == (3 * BILLED, 0)


def test_a_stream_left_in_a_transaction_is_charged_its_counts(writes_on, usage):
    writes_on.set()
    with transaction.atomic(), gateway.stream(AiRequest(usage, "Hi")) as stream:
        next(stream)

    draining.wait()
    assert charges() == [("aborted", BILLED, False)]


@pytest.mark.parametrize("how", ["closed", "cancelled", "dropped", "kept"])
@pytest.mark.parametrize("run", [lambda f: asyncio.run(f()), lambda f: async_to_sync(f)()])
def test_a_left_async_stream_is_read_on_even_if_its_loop_ends(writes_on, usage, run, how):
    kept = []
    heard = []

    def listen(log, **kwargs):
        heard.append(log.cost)

    async def leave():
        stream = gateway.astream(AiRequest(usage, "Hi"))
        await anext(stream)
        if how == "closed":
            await stream.aclose()
        elif how == "cancelled":
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(stream), 0.01)
        elif how == "kept":
            kept.append(stream)
        assert heard == []
        threading.Timer(0.03, writes_on.set).start()

    call_settled.connect(listen)
    run(leave)
    assert charges() == [("aborted", BILLED, False)]
    assert heard == [BILLED]


@pytest.mark.parametrize(("status", "cost"), [(200, BILLED), (503, 0)])
def test_a_stream_left_before_its_first_byte_is_neither_resent_nor_charged_its_hold(
    route, server, usage, status, cost
):
    route("mistral")
    has_left = threading.Event()
    server.sends(*chat_deltas("Tea."), *ENDING, status=status, before=[lambda: has_left.wait(10)])

    async def leave():
        reading = asyncio.ensure_future(anext(gateway.astream(AiRequest(usage, "Hi"))))
        await until(lambda: server.requests)
        reading.cancel()
        await asyncio.wait([reading])
        has_left.set()

    asyncio.run(leave())
    assert (charges(), len(server.requests)) == ([("aborted", cost, False)], 1)


@pytest.mark.parametrize(("ending", "is_hold"), [([CUT], True), (chat_ending(tokens=None), False)])
def test_without_counts_only_a_whole_answer_is_estimated(leave, server, ending, is_hold):
    row = leave("mistral", chat_deltas("Green "), ending)
    assert (row.cost == row.hold) == is_hold


def test_what_had_arrived_unread_is_charged_too(provider, usage):
    was_read = threading.Event()
    has_arrived = threading.Event()
    has_left = threading.Event()
    rest = chat_deltas(*["tea"] * 20)
    provider.sends(*chat_deltas("Tea"), was_read.wait, *rest, has_arrived.set, has_left.wait)
    with gateway.stream(AiRequest(usage, "Hi")) as stream:
        next(stream)
        was_read.set()
        has_arrived.wait(10)
    has_left.set()

    assert only_row(status="aborted", estimated=True).output_tokens == 21
