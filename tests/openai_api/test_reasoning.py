"""A tool loop keeps its signed reasoning, although the client sends back only what it knows."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from aigateway.models import AiSavedReasoning
from aigateway.openai import create_key
from tests.openai_api.conftest import CHAT_TOOLS, QUESTION, RESPONSES_TOOLS
from tests.providers import bodies

THINKING = {"type": "thinking", "thinking": "Ada wants sencha.", "signature": "c2lnbmVk"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2lnbmVk"}
TURNS = {
    "anthropic": lambda id: bodies.message(
        THINKING, bodies.tool_use(id, tea="sencha"), stop_reason="tool_use"
    ),
    "openai": lambda id: bodies.response(REASONING, bodies.function_call(id)),
}


def chat_turn(post, history, **more):
    """Ask, and return the history with the tool's result."""
    answer = post(messages=history, tools=CHAT_TOOLS, **more).json()
    message = answer["choices"][0]["message"]
    results = [
        {"role": "tool", "tool_call_id": call["id"], "content": "12 tins"}
        for call in message.get("tool_calls", [])
    ]
    return [*history, message, *results]


def responses_turn(post, history):
    output = post("responses", input=history, tools=RESPONSES_TOOLS).json()["output"]
    results = [
        {"type": "function_call_output", "call_id": item["call_id"], "output": "12 tins"}
        for item in output
        if item["type"] == "function_call"
    ]
    return [*history, *output, *results]


@pytest.mark.parametrize("turn", [chat_turn, responses_turn])
@pytest.mark.parametrize("name", TURNS)
def test_each_turns_reasoning_goes_back_with_the_providers_own_ids(post, route, server, name, turn):
    route(name)
    for body in (TURNS[name]("first"), TURNS[name]("second"), bodies.whole(name)):
        server.sends_json(body)

    history = turn(post, turn(post, turn(post, QUESTION)))

    sent = server.requests[-1].body
    assert (sent.count(b"c2lnbmVk"), sent.count(b'"first"'), sent.count(b'"second"')) == (2, 2, 2)
    assert b"call_gw" not in sent
    assert "c2lnbmVk" not in str(history)


def test_geminis_signature_goes_back_on_its_call(post, route, server):
    route("gemini")
    part = {"functionCall": {"name": "stock", "args": {}}, "thoughtSignature": "c2lnbmVk"}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    server.sends_json({"candidates": [candidate]})
    server.sends_json(bodies.whole("gemini"))

    chat_turn(post, chat_turn(post, QUESTION))

    assert server.requests[1].json["contents"][1]["parts"][0]["thoughtSignature"] == "c2lnbmVk"


@pytest.fixture
def history(post, route, server):
    route("anthropic")
    server.sends_json(TURNS["anthropic"]("first"))
    server.sends_json(bodies.whole("anthropic"))
    return chat_turn(post, QUESTION)


def test_the_database_alone_does_not_tell_the_reasoning(history):
    (row,) = AiSavedReasoning.objects.values()
    secret = history[-1]["tool_call_id"].removeprefix("call_gw").partition("_")[0]

    assert "Ada wants" not in str(row)
    assert secret not in str(row)


def test_another_usage_does_not_get_it(post, server, history, declare):
    other = create_key(declare("shop.other"), "Other")

    chat_turn(post, history, headers={"Authorization": f"Bearer {other}"})

    assert b"c2lnbmVk" not in server.requests[-1].body


def test_it_is_deleted_after_a_week_and_the_loop_goes_on(post, server, history):
    with time_machine.travel(timezone.now() + timedelta(days=8)):
        assert chat_turn(post, history)[-1]["content"] == "Green tea."

    assert not AiSavedReasoning.objects.exists()


def test_a_turn_without_reasoning_stores_nothing(post, provider):
    provider.answers("", tool_calls=[("a", "stock", {})])

    assert chat_turn(post, QUESTION)[-1]["tool_call_id"] == "a"
    assert not AiSavedReasoning.objects.exists()
