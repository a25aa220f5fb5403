"""What has one meaning is read, and any other slip goes back to the model."""

import json
from dataclasses import dataclass

import pytest

from aigateway import tools
from aigateway.agent import guards
from tests.agent.scripts import call
from tests.loopback import Reply, chat_answer, sse


@dataclass
class Blend:
    grams: int
    organic: bool = False
    base: "Blend | None" = None


@pytest.fixture
def find(db):
    @tools.declare_tool(audiences=["public"])
    def shop_find(
        query: str = "", tags: list[str] = (), limit: int = 5, blend: Blend | None = None
    ):
        """Finds teas."""
        return {"query": query, "tags": list(tags), "limit": limit, "blend": blend}

    context = tools.ToolContext(audience="public")
    return lambda **arguments: tools.call("shop_find", arguments, context)


def calling(arguments, name="shop_stock"):
    body = chat_answer("", tool_calls=[("call_0", name, {})])
    body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = arguments
    return Reply([json.dumps(body)])


@pytest.mark.parametrize("written", ['{"tea": "a" "b"}', "{'tea': 'a'}", '"a"', '{"tea": "a"}{}x'])
def test_broken_arguments_go_back_to_the_model(model, new_run, stock, written):
    model.says(calling(written), call(), "Seven.")

    run = new_run().complete()

    assert (run.text, stock) == ("Seven.", ["sencha"])
    *_, asked, answered = model.sent[1]["messages"]
    assert json.loads(asked["tool_calls"][0]["function"]["arguments"]) == {"INVALID_JSON": written}
    assert "not a valid JSON object" in answered["content"]


@pytest.mark.parametrize(
    ("name", "written", "tea"),
    [
        ("shop_stock", json.dumps('{"tea": "a"}'), "a"),
        ("functions.shop_stock", '{"tea": "a\nb"}', "a\nb"),
        ("shop_stock<|channel|>commentary", '{"tea": "true"}', "true"),
    ],
)
def test_a_call_with_one_meaning_is_run(model, new_run, stock, name, written, tea):
    model.says(calling(written, name), "Seven.")
    new_run().complete()
    assert stock == [tea]


def test_a_streamed_slip_goes_back_to_anthropic_as_an_object(server, route, new_run, stock):
    def streams(block, delta, stop):
        server.sends(
            *sse(
                {"type": "message_start", "message": {"usage": {"input_tokens": 9}}},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "message_delta", "delta": {"stop_reason": stop}},
                {"type": "message_stop"},
            )
        )

    route("anthropic")
    use = {"type": "tool_use", "id": "toolu_1", "name": "shop_stock", "input": {}}
    streams(use, {"type": "input_json_delta", "partial_json": '{"tea": a}'}, "tool_use")
    streams({"type": "text", "text": ""}, {"type": "text_delta", "text": "Sorry."}, "end_turn")

    *_, last = new_run().stream()

    assert (last.run.text, stock) == ("Sorry.", [])
    [sent] = server.requests[1].json["messages"][1]["content"]
    assert sent["input"] == {"INVALID_JSON": '{"tea": a}'}


def test_a_call_that_the_provider_refuses_is_asked_for_again(server, model, new_run, run_it):
    server.sends_json({"error": {"code": "tool_use_failed", "message": "Failed."}}, status=400)
    model.says(call(), "Seven.")

    assert run_it(new_run()).text == "Seven."
    assert model.sent[1]["messages"][-1]["content"].endswith(guards.UNREADABLE)


def test_text_is_read_as_what_the_schema_wants_at_any_depth(find):
    blend = '{"grams": "50", "organic": "True", "base": {"grams": " 7", "organic": null}}'

    found = find(query='["a"]', tags='["1", "true"]', limit="null", blend=blend).data

    assert (found["query"], found["tags"], found["limit"]) == ('["a"]', ["1", "true"], 5)
    base = {"grams": 7, "organic": False, "base": None}
    assert found["blend"] == {"grams": 50, "organic": True, "base": base}


def test_what_has_no_one_meaning_is_named(find):
    assert find(tags="green, black").error.startswith("tags must be an array")
    assert "blend.organic must be" in find(blend={"grams": 1, "organic": "maybe"}).error
