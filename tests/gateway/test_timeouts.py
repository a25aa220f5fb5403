"""A request that may have been billed is charged and not resent, and an outage costs few holds."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from aigateway import AiProviderUnavailableError, AiRequest
from aigateway.calls import snapshots
from aigateway.models import AiUsageLog
from aigateway.services import writer
from tests.calls import ask, attempt, only_row
from tests.loopback import CUT, LoopbackProvider, Reply

TIMEOUTS = {
    "504": Reply(["{}"], 504, {"retry-after": "0", "x-should-retry": "true"}),
    "524": Reply(["<html>"], 524),
    "504 inside a 200": Reply(
        ['{"error": {"code": 504}}'], 200, {"content-type": "application/json"}
    ),
    "drop": Reply([], before=[CUT]),
}


@pytest.mark.parametrize("kind", TIMEOUTS)
def test_a_timeout_is_charged_its_hold_and_not_resent(provider, usage, call, kind):
    provider.replies.append(TIMEOUTS[kind])
    with pytest.raises(AiProviderUnavailableError):
        call(AiRequest(usage, "Hi"))

    row = only_row(status="failed", estimated=True)
    assert (row.cost, len(provider.requests)) == (row.hold, 1)


def test_a_kept_connection_that_drops_late_may_have_been_billed(provider, usage):
    ask(usage)
    provider.sends(before=[0.6, CUT])
    attempt(usage)

    row = only_row(status="failed")
    assert (row.cost, len(provider.requests)) == (row.hold, 2)


def time_out(provider, usage, kinds=("504", "524", "504")):
    for kind in kinds:
        provider.replies.append(TIMEOUTS[kind])
        attempt(usage)


def minutes_later(minutes):
    return time_machine.travel(timezone.now() + timedelta(minutes=minutes, seconds=2))


def test_a_connection_that_keeps_timing_out_rests_in_every_process(provider, usage):
    time_out(provider, usage, ["drop", "504"])
    of_another_process = snapshots.latest
    time_out(provider, usage, ["524"])
    snapshots.latest = of_another_process
    with pytest.raises(AiProviderUnavailableError, match="resting") as raised:
        ask(usage)

    assert len(provider.requests) == 3
    assert 0 < raised.value.retry_after <= 61
    assert only_row(pk=raised.value.log_id, reason="connection_resting").cost == 0


def test_a_resting_connection_is_tried_once_a_minute_until_it_answers(provider, usage):
    time_out(provider, usage)
    with minutes_later(1):
        time_out(provider, usage, ["504"])
        assert attempt(usage) != "ok"
        assert len(provider.requests) == 4
    with minutes_later(3):
        assert [attempt(usage) for _ in range(3)] == ["ok"] * 3


def test_a_refused_call_does_not_use_up_the_trial(provider, usage, declare):
    poor = declare("shop.poor")
    writer.save_usage_setting(poor, monthly_budget="0.000001")
    time_out(provider, usage)
    with minutes_later(1):
        assert [attempt(poor), attempt(usage)] == ["AiBudgetExceededError", "ok"]


def test_timeouts_between_answers_are_no_outage(provider, usage):
    for _ in range(2):
        time_out(provider, usage, ["504", "504"])
        assert attempt(usage) == "ok"


def test_the_fallback_serves_during_a_rest(server, route, usage):
    with LoopbackProvider() as other:
        spare = route(tier="advanced", url=other.url, name="spare")
        own = route()
        writer.assign_tier(
            "fast",
            own.connection,
            own.model,
            fallback_connection=spare.connection,
            fallback_model=spare.model,
        )
        time_out(server, usage)
        with minutes_later(1):
            time_out(server, usage, ["504"])
            assert ask(usage).model == "spare"

    assert len(server.requests) == AiUsageLog.objects.filter(status="failed").count() == 4
