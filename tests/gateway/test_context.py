"""A call fits the model's context: its output cap, and a chat's history."""

import json

import pytest

from aigateway import AiMessage, AiRequest, AiToolCall
from aigateway.agent import AgentRun
from tests.calls import ask
from tests.loopback import Reply, chat_answer

JAPANESE = "煎茶は低めの温度で淹れます。" * 60


@pytest.fixture
def model_of(server, route):
    """A model that refuses what does not fit: a token is four ASCII characters, or one other."""

    def model_of(context_size):
        def reply(request):
            text = "".join(message["content"] or "" for message in request.json["messages"])
            tokens = sum(0.25 if character.isascii() else 1 for character in text)
            if tokens + request.json["max_tokens"] > context_size:
                return Reply([json.dumps({"error": {"message": "Context length exceeded."}})], 400)
            return Reply([json.dumps(chat_answer(JAPANESE))])

        route(context_size=context_size)
        server.default = reply

    return model_of


def sent(server):
    return server.requests[-1].json


@pytest.mark.parametrize(
    ("text", "least"),
    [("Hello", 3900), (JAPANESE * 2, 1000), ("green tea " * 1400, 256)],
    ids=["short", "japanese", "nearly full"],
)
def test_the_output_cap_leaves_room_for_the_prompt(server, model_of, usage, text, least):
    model_of(4096)

    ask(usage, text)

    assert least <= sent(server)["max_tokens"] < 4096


def test_a_cap_that_fits_is_left_alone(server, model_of, usage):
    model_of(8192)

    ask(usage, "green tea " * 900)

    assert sent(server)["max_tokens"] == 4096


def test_a_long_chat_drops_its_oldest_exchanges(server, model_of, declare):
    model_of(8192)
    usage = declare(transparency="interactive")
    messages = ()

    for number in range(12):
        request = AiRequest(usage, [*messages, AiMessage.user(f"Question {number}")])
        messages = AgentRun(request, tools=()).complete().messages

    questions = [m["content"] for m in sent(server)["messages"] if m["role"] == "user"]
    assert questions == [f"Question {number}" for number in range(7, 12)]
    assert (len(messages), sent(server)["max_tokens"] >= 2048) == (24, True)


def test_a_tool_call_leaves_with_its_result(server, model_of, declare):
    model_of(4096)
    call = AiToolCall("call_1", "stock", {})
    history = [
        AiMessage.user("Any sencha?"),
        AiMessage("assistant", "", tool_calls=[call]),
        AiMessage("tool", JAPANESE * 4, tool_call_id="call_1"),
        AiMessage.assistant("Yes."),
        AiMessage.user("Thanks."),
    ]

    AgentRun(AiRequest(declare(transparency="interactive"), history), tools=()).complete()

    assert [(m["role"], m["content"]) for m in sent(server)["messages"]] == [("user", "Thanks.")]


def test_messages_that_are_no_chat_are_never_dropped(server, route, usage):
    route(context_size=1024)
    messages = [AiMessage.user(JAPANESE), AiMessage.assistant(JAPANESE), AiMessage.user("More")]

    ask(usage, messages)
    AgentRun(AiRequest(usage, messages), tools=()).complete()

    assert [len(request.json["messages"]) for request in server.requests] == [3, 3]
