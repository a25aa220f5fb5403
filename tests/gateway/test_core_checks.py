"""The checks that apply to every call."""

import pytest

from aigateway import (
    AiGuardrailBlockedError,
    AiMessage,
    AiOutputSchema,
    CoreGuardrail,
    InvalidAiArgumentError,
)
from aigateway.services import writer
from tests.calls import ask, attempt, only_row

BODY = {"type": "string", "contentMediaType": "text/html"}
PAGE = AiOutputSchema("page", {"type": "object", "properties": {"body": BODY}})


def test_each_core_check_leaves_its_verdict_in_the_log(provider, usage):
    provider.answers('{"body": "<p>Tea</p>"}')
    ask(usage, output_schema=PAGE)
    assert sorted(v["guardrail"] for v in only_row().verdicts) == sorted(CoreGuardrail.values)


@pytest.mark.parametrize("name", CoreGuardrail.values)
def test_nobody_can_turn_off_a_core_check(db, declare, usage, name):
    with pytest.raises(InvalidAiArgumentError):
        declare("shop.lax", guardrails={name: "off"})
    with pytest.raises(InvalidAiArgumentError):
        writer.save_usage_setting(usage, guardrails={name: "off"})


def test_a_long_message_is_blocked_at_the_merchants_limit(provider, declare):
    usage = declare(max_input_characters=10)
    assert attempt(usage, "é" * 10) == "ok"
    with pytest.raises(AiGuardrailBlockedError) as raised:
        ask(usage, "é" * 11)
    assert (raised.value.verdict.guardrail, raised.value.verdict.reason) == (
        "limits",
        "input_too_long",
    )
    row = only_row(status="blocked")
    assert (row.reason, row.cost) == ("input_too_long", 0)
    writer.save_usage_setting(usage, max_input_characters=11)
    assert attempt(usage, "é" * 11) == "ok"


def test_the_size_limit_is_on_the_last_user_message_alone(provider, declare):
    usage = declare(max_input_characters=5)
    earlier = [AiMessage.user("A long question"), AiMessage.assistant("A long answer")]
    assert attempt(usage, [*earlier, AiMessage.user("More")], system="Long instructions") == "ok"


def test_a_megabyte_hidden_in_earlier_messages_is_blocked(provider, declare):
    chat = declare("shop.chat", audience="public")
    writer.save_usage_setting(chat, monthly_budget="10")
    history = [AiMessage.user("x" * 10**6), AiMessage.assistant("Hm."), AiMessage.user("Hi")]
    assert (attempt(chat, history), provider.requests) == ("AiGuardrailBlockedError", [])
    assert attempt(declare(max_request_characters=2 * 10**6), history) == "ok"
