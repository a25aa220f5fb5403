"""A provider that calls whatever tool a test names, and is never sent a planted secret."""

import json
from dataclasses import dataclass, field

import pytest
from django.contrib.auth import get_user_model

from aigateway.agent import shop
from tests.conftest import API_KEY
from tests.loopback import chat_deltas, chat_ending, sse

__all__ = ["agent", "boss", "model", "personal_data_allowed"]

# Every planted secret holds this, in one letter case or another.
PLANTED = "zqplanted"


def script_calls(server, *calls, text=""):
    deltas = [
        {"index": n, "id": f"call_{n}", "function": {"name": name, "arguments": json.dumps(given)}}
        for n, (name, given) in enumerate(calls)
    ]
    server.sends(
        *chat_deltas(text),
        *sse({"choices": [{"delta": {"tool_calls": deltas}}]}),
        *chat_ending(finish="tool_calls"),
    )


def assert_nothing_leaked(server):
    for request in server.requests:
        body = request.body.decode()
        assert PLANTED not in body.lower()
        assert API_KEY not in body


@dataclass
class Person:
    says: bool = True
    asked: list = field(default_factory=list)

    def ask(self, question):
        self.asked.append(question)
        return "The green one."

    def confirm(self, question):
        self.asked.append(question)
        return self.says


class Agent:
    def __init__(self, server, user):
        self.server = server
        self.options = {"user": user, "channel": "console"}

    def __call__(self, tool, /, **arguments):
        """The tool's result, as the provider received it."""
        script_calls(self.server, (tool, arguments))
        list(shop.ask("Go on.", **self.options).stream())
        assert_nothing_leaked(self.server)
        content = self.server.requests[-1].json["messages"][-1]["content"]
        self.server.requests.clear()
        start = content.index('{"')
        return json.JSONDecoder().raw_decode(content, start)[0]

    def sql(self, query):
        return self("execute_sql_query", query=query)

    def rows(self, query):
        result = self.sql(query)
        assert result["success"], (query, result)
        return [tuple(row.values()) for row in result["data"]]

    def allow_dangerous(self, operator):
        self.options.update(allow_dangerous=True, operator=operator)
        return operator


def refused(result):
    """The reason. A tool that crashed has not refused."""
    assert not result["success"], result
    assert "unexpectedly" not in result["error"]
    return result["error"]


@pytest.fixture
def boss(db):
    return get_user_model().objects.create_superuser("boss", "boss@example.com")


@pytest.fixture
def model(server, route):
    route(tier="standard")
    yield server
    assert_nothing_leaked(server)


@pytest.fixture
def agent(model, boss):
    return Agent(model, boss)


@pytest.fixture
def personal_data_allowed(agent):
    agent.options["allow_personal_data"] = True
