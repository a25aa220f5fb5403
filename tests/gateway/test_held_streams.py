"""An output check that can block holds a streamed answer back until it has passed."""

import pytest
from asgiref.sync import async_to_sync

from aigateway import AiGuardrailBlockedError, AiRequest
from aigateway.agent import AgentRun
from aigateway.guardrails import Guardrail, base
from aigateway.services import gateway
from aigateway.storefront.sse import event_stream
from aigateway.values import TextDelta
from tests.calls import only_row


class NoClaims(Guardrail):
    name = "no_claims"

    def check_output(self, subject):
        return self.fail("health_claim") if "cures" in subject.text else None


@pytest.fixture
def checked(declare, monkeypatch):
    monkeypatch.setitem(base.guardrails, "no_claims", NoClaims())
    return lambda mode: AiRequest(declare(guardrails={"no_claims": mode}), "Hi")


def read_sync(request, seen):
    for event in gateway.stream(request):
        seen.append(event)


@async_to_sync
async def read_async(request, seen):
    async for event in gateway.astream(request):
        seen.append(event)


def texts(events):
    return [event.text for event in events if isinstance(event, TextDelta)]


@pytest.mark.parametrize("read", [read_sync, read_async])
def test_nothing_of_a_blocked_answer_is_streamed(provider, checked, read):
    provider.streams("Sencha cu", "res colds.")
    seen = []
    with pytest.raises(AiGuardrailBlockedError):
        read(checked("block"), seen)

    assert seen == []
    assert only_row(status="blocked").cost > 0


@pytest.mark.parametrize("is_run", [False, True])
def test_a_view_refuses_a_blocked_answer_before_it_begins(provider, checked, rf, is_run):
    provider.streams("Sencha cu", "res colds.")
    request = checked("block")
    response = event_stream(rf.post("/"), AgentRun(request) if is_run else request)

    assert response.status_code == 400
    assert b"Sencha" not in response.content


@pytest.mark.parametrize(
    ("mode", "pieces"), [("block", ["Green tea."]), ("annotate", ["Green ", "tea."])]
)
def test_only_a_check_that_can_block_delays_the_text(provider, checked, mode, pieces):
    assert texts(gateway.stream(checked(mode))) == pieces
