import json
from decimal import Decimal
from itertools import pairwise

import pytest
import time_machine

from aigateway import (
    AiActor,
    AiGuardrailBlockedError,
    AiRateLimitExceededError,
    TextDelta,
)
from aigateway.agent import ANALYSIS_TURNS, guards
from aigateway.guardrails.base import Guardrail, guardrails
from aigateway.models import AiUsageLog
from aigateway.services import writer
from tests.agent.scripts import call, in_text
from tests.calls import counted


def nudges(model):
    """What the loop said last in each request after the first."""
    last = [body["messages"][-1] for body in model.sent[1:]]
    return [message["content"] if message["role"] == "user" else None for message in last]


def test_a_model_that_never_stops_reflects_and_is_then_made_to_answer(model, new_run, run_it):
    model.says(*(call(f"tea {n}") for n in range(5)), "Seven.")

    run = run_it(new_run())

    assert nudges(model) == [None, None, guards.REFLECT, None, guards.CONCLUDE]
    assert [body.get("tool_choice") for body in model.sent] == [None] * 5 + ["none"]
    assert (run.text, run.ending) == ("Seven.", "turn_limit")
    assert (run.turns, len(run.tool_results)) == (6, 5)


@pytest.mark.parametrize("last", [call("more"), ["Let me look.", call("more")], in_text("more")])
def test_a_server_that_ignores_the_ban_on_tools_is_shown_none(model, new_run, stock, run_it, last):
    model.says(call(), last, "Seven.")

    run = run_it(new_run(max_turns=1))

    assert (run.text, run.ending, stock) == ("Seven.", "turn_limit", ["sencha"])
    closing = model.sent[-1]
    assert not {"tools", "tool_choice"} & closing.keys()
    assert [each["role"] for each in closing["messages"]] == ["system", "user", "assistant", "user"]
    assert '"tins": 7' in closing["messages"][-1]["content"]


def test_the_closing_answer_does_not_run_into_what_came_before(model, new_run):
    model.says(call(), ["Let me look.", call("more")], "Seven.")
    deltas = [event.text for event in new_run(max_turns=1).stream() if isinstance(event, TextDelta)]
    assert "".join(deltas) == "Let me look.\n\nSeven."


def test_an_analysis_has_eight_turns(model, new_run):
    model.says(*(call(f"tea {n}") for n in range(8)), "Seven.")
    new_run(max_turns=ANALYSIS_TURNS).complete()
    assert nudges(model) == [None, None, guards.REFLECT] * 2 + [None, guards.CONCLUDE]


@pytest.mark.parametrize("kind", ["model", "plain_model"])
def test_no_earlier_byte_changes_from_turn_to_turn(request, kind, new_run):
    model = request.getfixturevalue(kind)
    ask = call if kind == "model" else in_text
    model.says(*map(ask, "aabcd"), "Seven.")

    new_run().complete()

    assert len(model.sent) == 6
    for earlier, later in pairwise(model.sent):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later.get("tools") == earlier.get("tools")


def test_signed_reasoning_goes_back_as_it_came_up_to_the_forced_answer(server, route, new_run):
    route("anthropic")
    thought = {"type": "thinking", "thinking": "Check.", "signature": "c2ln"}
    use = {"type": "tool_use", "id": "toolu_1", "name": "shop_stock", "input": {"tea": "a"}}
    for content, stop in (
        ([thought, use], "tool_use"),
        ([{"type": "text", "text": "7"}], "end_turn"),
    ):
        usage = {"input_tokens": 10, "output_tokens": 5}
        server.sends_json(
            {"type": "message", "content": content, "stop_reason": stop, "usage": usage}
        )

    assert new_run(max_turns=1).complete().text == "7"

    first, last = (request.json for request in server.requests)
    assert (last["system"], last["tools"]) == (first["system"], first["tools"])
    assert last["tool_choice"] == {"type": "none"}
    assert last["messages"][1]["content"] == [thought, use]
    assert [block["type"] for block in last["messages"][2]["content"]] == ["tool_result", "text"]


def test_a_repeated_call_is_not_run_again_and_brings_a_reflection_at_once(model, new_run, stock):
    model.says(call(), [call(), call("assam")], "Seven.")
    new_run().complete()
    assert stock == ["sencha", "assam"]
    assert nudges(model) == [None, guards.REPEATED]
    assert "not run again" in model.sent[2]["messages"][-3]["content"]


def test_calls_past_the_limit_of_a_turn_may_be_asked_again(model, new_run, stock):
    model.says([call(str(n)) for n in range(9)], call("8"), "Seven.")
    run = new_run().complete()
    assert [each.status for each in run.tool_results[7:]] == ["succeeded", "limited", "succeeded"]
    assert stock == list("012345678")


@pytest.mark.parametrize("kind", ["model", "plain_model"])
def test_only_what_the_person_typed_is_checked_and_only_once(
    request, kind, new_run, helper, monkeypatch
):
    read = []

    class Reader(Guardrail):
        name = "reader"

        def check_input(self, subject):
            read.append(subject.text)

    monkeypatch.setitem(guardrails, "reader", Reader())
    writer.save_usage_setting(helper.id, guardrails={"reader": "block"}, max_input_characters=7)
    model = request.getfixturevalue(kind)
    model.says(*map(call if kind == "model" else in_text, "abcde"), "Seven.")

    assert new_run("Sencha?").complete().text == "Seven."

    assert read == ["Sencha?"]
    assert json.dumps(model.sent[-1]["messages"][1:]).count("visitor_input") == 1
    with pytest.raises(AiGuardrailBlockedError):
        new_run("Sencha??").complete()


@time_machine.travel("2026-05-01 10:00:00")
def test_a_message_counts_once_against_the_rate_limit(model, new_run, helper):
    writer.save_usage_setting(helper.id, requests_per_minute=2)
    ada = AiActor.visitor("ada")
    for _ in range(2):
        model.says(call("a"), call("b"), "Seven.")
        new_run(actor=ada).complete()
    with pytest.raises(AiRateLimitExceededError):
        new_run(actor=ada).complete()


def test_the_judge_is_asked_once_and_paid_by_the_run(model, new_run, helper):
    writer.save_usage_setting(helper.id, guardrails={"topic": "block"})
    model.says("ON_TOPIC", call(), "Seven.")
    run = new_run().complete()
    assert run.turns == 2
    assert AiUsageLog.objects.filter(correlation_id=run.correlation_id).count() == 3
    assert run.cost == counted(helper)[0] == Decimal("0.00006")
