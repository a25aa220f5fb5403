"""A model that says what a test tells it to, whole or streamed as the request asks."""

import json

import pytest
from asgiref.sync import async_to_sync

from aigateway import tools
from aigateway.agent import RunCompleted
from tests.loopback import Reply, chat_answer, chat_deltas, chat_ending, sse

__all__ = ["model", "plain_model", "run_it", "stock"]

EVERYONE = ["public", "customer", "admin"]


def call(tea="sencha", name="shop_stock", **more):
    return name, {"tea": tea, **more}


def in_text(tea="sencha"):
    return json.dumps({"tool": "shop_stock", "arguments": {"tea": tea}})


class Model:
    """A turn is a text, a `call()`, a list of both, or a `Reply`. Text streams letter by letter."""

    def __init__(self, server):
        self.server = server
        self.turns = []
        self.ids = 0
        server.default = self.reply

    def says(self, *turns):
        self.turns += turns

    @property
    def sent(self):
        return [r.json for r in self.server.requests if r.path.endswith("/completions")]

    def reply(self, request):
        turn = self.turns.pop(0)
        if isinstance(turn, Reply):
            return turn
        parts = turn if isinstance(turn, list) else [turn]
        text = "".join(part for part in parts if isinstance(part, str))
        calls = [(self.new_id(), *part) for part in parts if isinstance(part, tuple)]
        whole = chat_answer(text, tool_calls=calls)
        if not request.json["stream"]:
            return Reply([json.dumps(whole)])
        asked = whole["choices"][0]["message"].get("tool_calls", [])
        deltas = [{"tool_calls": [{"index": n, **each}]} for n, each in enumerate(asked)]
        events = sse(*({"choices": [{"delta": delta}]} for delta in deltas))
        ending = chat_ending(finish="tool_calls" if calls else "stop")
        return Reply([*chat_deltas(*text), *events, *ending])

    def new_id(self):
        self.ids += 1
        return f"call_{self.ids}"


@pytest.fixture
def model(provider):
    return Model(provider)


@pytest.fixture
def plain_model(server, route):
    """One that has no native tool calls."""
    route(capabilities=["streaming"])
    return Model(server)


@pytest.fixture
def stock():
    """Declares `shop_stock`, and lists the teas that it was asked about."""
    asked = []

    @tools.declare_tool(audiences=EVERYONE, permission=tools.ANY_STAFF)
    def shop_stock(tea: str):
        """Tells how many tins of a tea are left."""
        asked.append(tea)
        return {"tea": tea, "tins": 7}

    return asked


def streamed(run):
    *_, last = run.stream()
    assert last == RunCompleted(run)


async def astreamed(run):
    assert [event async for event in run.astream()][-1] == RunCompleted(run)


WAYS = {
    "complete": lambda run: run.complete(),
    "acomplete": lambda run: async_to_sync(run.acomplete)(),
    "stream": streamed,
    "astream": async_to_sync(astreamed),
}


@pytest.fixture(params=WAYS)
def run_it(request):
    def run_it(run):
        WAYS[request.param](run)
        return run

    return run_it
