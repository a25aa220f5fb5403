"""Pydantic AI, LangChain and wagtail-ai, against a real server on 127.0.0.1.

They are heavy, and Wagtail's versions clash with Oscar's, so `make test-clients` runs these.
"""

import asyncio
import json
import os
import subprocess
import sys

import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from pydantic_ai import Agent, ModelHTTPError
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from aigateway.models import AiUsageLog
from aigateway.openai import async_client, create_key
from aigateway.services import writer
from tests.openai_api.test_reasoning import THINKING, TURNS
from tests.openai_api.test_sdk import Advice
from tests.providers import bodies

pytestmark = pytest.mark.django_db(transaction=True)

either_model = pytest.mark.parametrize("kind", [OpenAIChatModel, OpenAIResponsesModel])
either_format = pytest.mark.parametrize("use_responses_api", [False, True])


@pytest.fixture(autouse=True)
def _no_telemetry(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    Agent.instrument_all(False)


@pytest.fixture
def address(live_server, secret):
    return {"base_url": f"http://127.0.0.1:{live_server.thread.port}/ai/v1", "api_key": secret}


def stock(tea: str) -> str:
    """Count the tins of a tea."""
    return f"12 tins of {tea}"


def assert_loop_kept_its_reasoning(server):
    *_, turn, result = server.requests[1].json["messages"]
    assert turn["content"][0] == THINKING
    assert result["content"][0]["tool_use_id"] == "first"
    assert "12 tins of sencha" in str(result)


@either_model
def test_pydantic_ai_runs_a_tool_loop_to_a_typed_result(address, route, server, kind):
    route("anthropic", least_thinking="adaptive")
    server.sends_json(TURNS["anthropic"]("first"))
    final = {**bodies.tool_use("last", tea="sencha"), "name": "final_result"}
    server.sends_json(bodies.message(final, stop_reason="tool_use"))
    model = kind("gpt-4o", provider=OpenAIProvider(**address))
    agent = Agent(model, instructions="Advise.", tools=[stock], output_type=Advice)

    assert agent.run_sync("Which tea?").output == Advice(tea="sencha")

    assert_loop_kept_its_reasoning(server)
    assert AiUsageLog.objects.filter(status="succeeded").count() == 2


@either_model
@pytest.mark.parametrize("in_process", [False, True])
def test_pydantic_ai_streams_and_stops_at_the_budget(address, provider, usage, kind, in_process):
    arguments = {"openai_client": async_client(usage)} if in_process else address
    agent = Agent(kind("any", provider=OpenAIProvider(**arguments)))

    async def streamed():
        async with agent.run_stream("Which tea?") as result:
            return await result.get_output()

    assert asyncio.run(streamed()) == "Green tea."
    writer.set_monthly_cap("0.000001")
    agent = Agent(kind("any", provider=OpenAIProvider(**arguments)))
    with pytest.raises(ModelHTTPError, match="insufficient_quota"):
        agent.run_sync("Which tea?")


@either_format
def test_langchain_runs_a_tool_loop(address, route, server, use_responses_api):
    route("anthropic")
    server.sends_json(TURNS["anthropic"]("first"))
    server.sends_json(bodies.whole("anthropic"))
    model = ChatOpenAI(model="any", **address, use_responses_api=use_responses_api)
    model = model.bind_tools([stock])

    question = HumanMessage("Which tea?")
    turn = model.invoke([question])
    answer = model.invoke([question, turn, tool(stock).invoke(turn.tool_calls[0])])

    assert (answer.text, answer.usage_metadata["total_tokens"]) == ("Green tea.", 15)
    assert_loop_kept_its_reasoning(server)


@either_format
def test_langchain_streams_and_reads_structured_answers(address, provider, use_responses_api):
    model = ChatOpenAI(model="any", **address, use_responses_api=use_responses_api)
    assert "".join(chunk.text for chunk in model.stream("Which tea?")) == "Green tea."

    provider.answers('{"tea": "sencha"}')
    provider.answers("", tool_calls=[("a", "Advice", {"tea": "sencha"})])
    for method in ("json_schema", "function_calling"):
        structured = model.with_structured_output(Advice, method=method)
        assert structured.invoke("Which tea?") == Advice(tea="sencha")


def test_langchain_embeds(address, search):
    address["api_key"] = create_key(search, "Index")
    embeddings = OpenAIEmbeddings(**address, check_embedding_ctx_length=False)

    assert embeddings.embed_documents(["Tea", "Sencha"]) == [[3, 0.5], [6, 0.5]]


def test_wagtail_ai_writes_and_describes_an_image(request, address, provider):
    provider.answers("Spring sencha")
    provider.answers("A green square.")

    printed = subprocess.run(
        [sys.executable, "-m", "tests.openai_api.wagtail_site"],
        env={**os.environ, "SHOP_URL": address["base_url"], "SHOP_KEY": address["api_key"]},
        cwd=request.config.rootpath,
        stdout=subprocess.PIPE,
        check=True,
    )

    assert json.loads(printed.stdout) == ["Spring sencha", "A green square."]
    assert b"data:image/" in provider.requests[1].body
    assert AiUsageLog.objects.filter(status="succeeded").count() == 2
