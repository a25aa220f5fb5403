"""Times each feature through what its users call, on a small input and on a large one.

    python -m benchmarks.interfaces [ROW...]

A row is a context manager that takes a size and gives its contenders, each of which checks its own
result. Those over HTTP run under uvicorn, with the usual middleware.
"""

import argparse
import base64
import json
import os
import random
import struct
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from itertools import count
from typing import Any

import httpx

from aigateway import AiExternalCost, AiRequest, Html, declare_usage
from benchmarks import calls, harness, provider
from tests.loopback import LoopbackProvider, Reply, chat_answer

MCP_VERSION = "2026-07-28"
PERMISSION = "shop.view_tag"
DIMENSIONS = 1536


def teas(count: int) -> dict[str, Any]:
    """Lists that many teas."""
    return {"data": [{"id": n, "name": f"Sencha {n}", "price": "12.50"} for n in range(count)]}


def tool_names():
    return [f"shop_teas_{number}" for number in range(int(os.environ["BENCHMARK_TOOLS"]))]


def our_site():
    from django.conf import settings
    from django.urls import include, path

    from benchmarks import chat_site

    from aigateway import tools  # isort: skip  # Once Django is set up.

    settings.AIGATEWAY |= {"MCP_REQUESTS_PER_MINUTE": 10**7, "MCP_REQUESTS_PER_DAY": 10**8}
    chat_site.urlpatterns.append(path("", include("aigateway.urls")))
    for name in tool_names():
        tools.declare_tool(name=name, permission=PERMISSION, mcp=True, result_limit=2**18)(teas)
    return chat_site.application


def sdk_site():
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("shop", log_level="WARNING")
    for name in tool_names():
        server.add_tool(teas, name)
    return server.streamable_http_app(
        streamable_http_path="/mcp/", json_response=True, stateless_http=True
    )


@contextmanager
def served(site, tools=1):
    """A client of `site`, which runs in a process of its own."""
    factory = f"{__spec__.name}:{site.__name__}"
    with (
        harness.uvicorn(factory, "--factory", BENCHMARK_TOOLS=str(tools)) as url,
        httpx.Client(base_url=url, timeout=30, trust_env=False) as client,
    ):
        yield client


@cache
def admin():
    from django.contrib.auth.models import User

    return User.objects.create_superuser("admin")


def routed(id, url, **fields):
    fields = {"audience": "system", "capabilities": harness.CAPABILITIES, **fields}
    usage = declare_usage(id, purpose="Is timed.", tier="fast", **fields)
    harness.route(url, usage=usage)
    return usage


@contextmanager
def chat(deltas):
    def turn():
        events = client.post("/chat/", data={"message": "Which tea?"}, headers=csrf).text
        assert (events.count("word"), events.count("event: done")) == (deltas, 1)

    with provider.running(deltas=deltas) as server, served(our_site) as client:
        harness.route(server.url, usage="shop.assistant")
        csrf = {"X-CSRFToken": client.get("/chat/").json()["csrf_token"]}
        yield {"aigateway": turn}


@contextmanager
def mcp_servers(method, params, is_right, tools=1):
    from aigateway import mcp
    from aigateway.services import writer

    writer.set_mcp_enabled(True)
    headers = {
        "Authorization": f"Bearer {mcp.create_token(admin(), 'Benchmark', [PERMISSION])}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": MCP_VERSION,
        "Mcp-Method": method,
        **({"Mcp-Name": params["name"]} if params else {}),
    }
    meta = {"protocolVersion": MCP_VERSION, "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": meta}}

    def ask(client):
        assert is_right(client.post("/mcp/", json=message, headers=headers).json()["result"])

    with served(our_site, tools) as ours, served(sdk_site, tools) as theirs:
        yield {"aigateway": partial(ask, ours), "MCP SDK": partial(ask, theirs)}


def mcp_list(tools):
    return mcp_servers("tools/list", {}, lambda result: len(result["tools"]) == tools, tools)


def mcp_call(rows):
    params = {"name": "shop_teas_0", "arguments": {"count": rows}}
    data = teas(rows)["data"]
    return mcp_servers("tools/call", params, lambda got: got["structuredContent"]["data"] == data)


@contextmanager
def embedding(size):
    import litellm

    from aigateway.services import gateway, writer

    # Nine digits spell a 32-bit float, as providers do.
    packed = struct.pack(f"<{DIMENSIONS}f", *map(random.Random(1).gauss, [0] * DIMENSIONS))
    vector = [float(f"{number:.9g}") for number in struct.unpack(f"<{DIMENSIONS}f", packed)]
    texts = [f"Sencha {number}, grassy and sweet." for number in range(size)]

    @cache
    def answer(count, encoding):
        spelled = base64.b64encode(packed).decode() if encoding == "base64" else vector
        data = [{"object": "embedding", "index": n, "embedding": spelled} for n in range(count)]
        usage = {"prompt_tokens": 9 * count, "total_tokens": 9 * count}
        return Reply([json.dumps({"data": data, "model": "m", "usage": usage}).encode()])

    def check(vectors):
        assert (len(vectors), struct.pack(f"<{DIMENSIONS}f", *vectors[-1])) == (size, packed)

    def theirs():
        result = litellm.embedding("openai/m", texts, api_base=server.url, api_key="unused")
        check([each["embedding"] for each in result.data])

    with LoopbackProvider() as server:
        server.reply_to = lambda sent: answer(
            len(sent.json["input"]), sent.json.get("encoding_format")
        )
        usage = routed("benchmark.search", server.url, capabilities=["embeddings"])
        connection, model = harness.add_model("vectors", "openai", server.url, ["embeddings"])
        writer.save_usage_setting(usage, connection=connection, model=model)
        yield {"aigateway": lambda: check(gateway.embed(usage, texts).vectors), "LiteLLM": theirs}


@contextmanager
def redaction(contacts):
    from aigateway.services import gateway

    def ask():
        # New values each time, or a cache could stand in for the work.
        numbers = [next(serial) for _ in range(contacts)]
        lines = (f"{prose} Write to ann{n}@example.com or +33 6 12 {n:06}." for n in numbers)
        response = gateway.complete(AiRequest(usage, "\n".join(lines)))
        [found] = [each.details for each in response.verdicts if each.guardrail == "personal_data"]
        assert (response.text, set(found)) == (provider.TEXT, expected)

    serial = count()
    prose = calls.prose(400)
    expected = {f"email: {contacts}", f"phone: {contacts}"}
    with provider.running() as server:
        usage = routed("benchmark.private", server.url, guardrails={"personal_data": "block"})
        yield {"aigateway": ask}


@contextmanager
def html(paragraphs):
    from aigateway.services import gateway

    @dataclass
    class Page:
        body: Html

    clean = f"<p>A <b>sencha</b>. {provider.TEXT}</p>" * paragraphs
    written = json.dumps({"body": clean.replace("<b>", "<b onclick='buy()'>")})
    reply = Reply([json.dumps(chat_answer(written))])

    def ask():
        assert gateway.complete(AiRequest(harness.USAGE, "Tea?", output_schema=Page)).data == page

    page = Page(clean)
    with LoopbackProvider() as server:
        server.reply_to = lambda sent: reply
        harness.route(server.url)
        yield {"aigateway": ask}


@contextmanager
def approval(characters):
    from django.test import Client

    from aigateway import tools
    from tests.shop.models import Product

    def propose_and_approve():
        change = {"id": tea.pk, "description": f"{next(serial)} {prose}."}
        result = tools.call("shop_update_product", change, tools.ToolContext(user=admin()))
        assert tools.approve(result.proposal, request).done
        assert Product.objects.get(pk=tea.pk).description == change["description"]

    serial = count()
    prose = calls.prose(characters)
    client = Client()
    tea = Product.objects.create(name=f"Sencha {characters}", price=5)
    client.force_login(admin())
    request = client.get("/admin/").wsgi_request
    yield {"aigateway": propose_and_approve}


@contextmanager
def agent(rows):
    """Four turns with a tool that gives `rows`, and then the answer."""
    from aigateway import tools
    from aigateway.agent import AgentRun

    def reply_to(sent):
        turn = sent.body.count(b'"tool_call_id"')
        # Other arguments each time, since a repeated call is not run.
        wanted = [(f"call{turn}", name, {"count": rows + turn})] if turn < 4 else []
        return Reply([json.dumps(chat_answer(provider.TEXT, tool_calls=wanted))])

    def run():
        done = AgentRun(AiRequest(usage, "Which teas?"), tools=[name], user=admin()).complete()
        lengths = [len(result.data["data"]) for result in done.tool_results]
        assert (done.text, lengths) == (provider.TEXT, list(range(rows, rows + 4)))

    name = f"shop_teas_{rows}"
    tools.declare_tool(name=name, permission=PERMISSION)(teas)
    with LoopbackProvider() as server:
        server.reply_to = reply_to
        usage = routed("benchmark.agent", server.url, audience="admin")
        yield {"aigateway": run}


@contextmanager
def outside_cost(holds):
    from aigateway.models import AiUsageLog
    from aigateway.services import costs

    def pay():
        for hold in [costs.authorize(harness.USAGE, "scorer", "eu", "0.01") for _ in range(holds)]:
            log_id = costs.record(AiExternalCost(harness.USAGE, "scorer", "judge", "0.002"), hold)
        assert AiUsageLog.objects.get(pk=log_id).cost == Decimal("0.002")

    harness.route("http://127.0.0.1:1/v1")  # For its budget. It is never called.
    yield {"aigateway": pay}


# What a row's size counts, then the small size and the large one.
ROWS = {
    chat: ("deltas", 20, 2000),
    mcp_list: ("tools", 3, 100),
    mcp_call: ("rows", 1, 2000),
    embedding: ("texts", 1, 100),
    redaction: ("contacts", 1, 200),
    html: ("paragraphs", 2, 200),
    approval: ("characters", 400, 100_000),
    agent: ("rows a result", 1, 95),
    outside_cost: ("holds open", 1, 50),
}


def main():
    rows = {row.__name__: row for row in ROWS}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(rows))
    names = parser.parse_args().rows or rows
    report = harness.Report()
    if unknown := set(names) - set(rows):
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(rows)}")
    with harness.site():
        for name in names:
            unit, small, large = ROWS[rows[name]]
            for size, repeats in ((small, 10), (large, 1)):
                with rows[name](size) as work:
                    racing = {who: harness.repeated(each) for who, each in work.items()}
                    times = harness.in_turns(racing, repeats=repeats, rounds=7)
                title = f"{name}, {unit}: {size:,}"
                if len(times) > 1:
                    calls.compare(report, title, times)
                else:
                    report.line(title, calls.figures(times))
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
