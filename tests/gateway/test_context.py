"""A call fits the model's context: its output cap, and a chat's history."""

import json

import pytest

from aigateway import AiMessage, AiRequest, AiToolCall
from aigateway.agent import AgentRun
from tests.calls import ask, only_row
from tests.loopback import Reply, chat_answer

JAPANESE = "煎茶は低めの温度で淹れます。" * 60


@pytest.fixture
def model_of(server, route):
    """A model that refuses what does not fit: a token is four ASCII characters, or one other."""

    def model_of(context_size, *, entered=True, refusal="Context length exceeded."):
        def reply(request):
            text = "".join(message["content"] or "" for message in request.json["messages"])
            tokens = sum(0.25 if character.isascii() else 1 for character in text)
            if tokens + request.json["max_tokens"] > context_size:
                return Reply([json.dumps({"error": {"message": refusal}})], 400)
            return Reply([json.dumps(chat_answer(JAPANESE))])

        route(context_size=context_size if entered else None)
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


@pytest.mark.parametrize(
    "refusal",
    [
        "This model's maximum context length is 2048 tokens. However, you requested 4101 tokens.",
        "request (4101 tokens) exceeds the available context size (2048 tokens), try increasing it",
        "Prompt contains 4101 tokens, too large for model with 2048 maximum context length",
        "input length and `max_tokens` exceed context limit: 150 + 4096 > 2048, decrease either",
        "`inputs` tokens + `max_new_tokens` must be <= 2048. Given: 5 `inputs` tokens",
    ],
)
def test_a_context_size_that_was_not_entered_is_read_in_the_refusal(
    server, model_of, usage, refusal
):
    model_of(2048, entered=False, refusal=refusal)

    ask(usage, "Hello")

    assert len(server.requests) == 2
    assert 1900 < sent(server)["max_tokens"] < 2048
    assert only_row().status == "succeeded"


@pytest.mark.parametrize("refusal", ["Context length exceeded.", "The context size is 8192."])
def test_a_chat_goes_on_with_a_model_of_unknown_size(server, model_of, declare, refusal):
    model_of(8192, entered=False, refusal=refusal)
    history = [AiMessage.user("More?"), AiMessage.assistant(JAPANESE)] * 30
    request = AiRequest(declare(transparency="interactive"), [*history, AiMessage.user("Last?")])

    assert AgentRun(request, tools=()).complete().text == JAPANESE
    assert 3 <= len(sent(server)["messages"]) < 20
    assert len(server.requests) <= 4


def test_a_chat_never_outgrows_the_limit_on_a_request(provider, declare, configure):
    configure(MAX_REQUEST_CHARACTERS=2000)
    history = [AiMessage.user("More?"), AiMessage.assistant(JAPANESE)] * 5
    request = AiRequest(declare(transparency="interactive"), [*history, AiMessage.user("Last?")])

    AgentRun(request, tools=()).complete()

    questions = [m["content"] for m in sent(provider)["messages"] if m["role"] == "user"]
    assert questions == ["More?", "More?", "Last?"]
