import asyncio
from decimal import Decimal

import pytest

from aigateway import (
    AiMessage,
    AiOutputSchema,
    AiRequest,
    AiTokenUsage,
    AiToolCall,
    AiToolDefinition,
    AiUsageViolationError,
    InvalidAiArgumentError,
    UnknownAiUsageError,
    UntrustedContent,
)
from aigateway.models import AiDailyTotal, AiUsageLog
from aigateway.services import gateway, writer
from tests.calls import ask, only_row
from tests.conftest import API_KEY
from tests.files import photo
from tests.loopback import chat_ending
from tests.providers import bodies

SEARCH = AiToolDefinition("search", "Finds teas.", {"type": "object"})


def test_a_call_is_answered_priced_and_logged(provider, usage, call):
    response = call(AiRequest(usage, "Which tea?", system="Be brief.", correlation_id="job:1"))

    assert (response.text, response.finish_reason) == ("Green tea.", "completed")
    assert response.token_usage == AiTokenUsage(10, 5)
    assert (response.cost, response.currency) == (Decimal("0.00002"), "USD")
    assert not response.estimated
    (sent,) = provider.requests
    assert sent.headers["authorization"] == f"Bearer {API_KEY}"
    assert [m["content"] for m in sent.json["messages"]] == ["Be brief.", "Which tea?"]
    row = only_row()
    assert (row.pk, row.pk.version, row.status, row.cost) == (
        response.log_id,
        7,
        "succeeded",
        response.cost,
    )
    assert (row.usage_id, row.connection_code, row.model) == ("shop.writer", "loopback-0", "small")
    assert (row.input_tokens, row.output_tokens, row.correlation_id) == (10, 5, "job:1")
    assert (row.actor_type, row.http_status) == ("system", 200)
    assert row.latency_milliseconds >= 0
    checks = [verdict["guardrail"] for verdict in row.verdicts]
    assert checks == ["limits", "untrusted_content", "rate_limit", "budget"]
    total = AiDailyTotal.objects.get()
    assert (total.count, total.cost, total.input_tokens) == (1, response.cost, 10)


def test_an_answer_that_reaches_the_cap_is_returned_and_counted(provider, usage):
    provider.answers("Gre", finish="length")
    response = ask(usage)
    assert (response.text, response.finish_reason, response.complete) == ("Gre", "max_tokens", True)
    assert (only_row().status, only_row().output_tokens) == ("succeeded", 5)


def test_a_provider_refusal_is_a_response_whose_tokens_are_logged(provider, usage):
    provider.answers("Partial", finish="content_filter")
    schema = AiOutputSchema("page", {"type": "object"})
    response = ask(usage, output_schema=schema)
    assert (response.finish_reason, response.text, response.data) == ("content_filter", "", None)
    assert response.annotations() == []
    assert (only_row().finish_reason, only_row().input_tokens) == ("content_filter", 10)


def test_the_request_id_is_the_header_or_else_the_body(provider, usage):
    assert ask(usage).provider_request_id == "chatcmpl-1"
    provider.sends(*chat_ending(), headers={"x-request-id": "req_9"})
    response = list(gateway.stream(AiRequest(usage, "Hi")))[-1].response
    assert (
        response.provider_request_id == only_row(pk=response.log_id).provider_request_id == "req_9"
    )


def test_a_provider_that_gives_no_request_id_leaves_it_empty(route, server, usage):
    route("ollama")
    server.sends_json(bodies.whole("ollama"))
    assert (ask(usage).provider_request_id, only_row().provider_request_id) == (None, "")


@pytest.mark.parametrize(
    ("asked", "declared", "merchant", "sent"),
    [
        (None, None, None, 4096),
        (9000, None, None, 9000),
        (None, 300, None, 300),
        (500, 300, None, 300),
        (500, 300, 400, 400),
        (50, 300, 400, 50),
    ],
)
def test_a_finite_output_cap_is_always_sent(provider, declare, asked, declared, merchant, sent):
    usage = declare(max_output_tokens=declared)
    writer.save_usage_setting(usage, max_output_tokens=merchant)
    ask(usage, max_output_tokens=asked)
    assert provider.requests[0].json["max_tokens"] == sent


def test_openais_smallest_answer_is_what_is_held(route, server, usage):
    route("openai", input_price="0", output_price="100")
    server.sends_json(bodies.whole("openai"))
    ask(usage, max_output_tokens=1)
    sent = server.requests[0].json
    assert (sent["max_output_tokens"], sent["store"]) == (16, False)
    assert only_row().hold == Decimal("0.0016")


def test_the_widest_request_values_are_accepted(provider, usage):
    correlation_id = "aZ09._:-" * 8
    reference = "é" * 1024
    ask(
        usage,
        max_output_tokens=1_000_000,
        correlation_id=correlation_id,
        untrusted_contents=[UntrustedContent("document", "Text.", reference)],
    )
    assert only_row().correlation_id == correlation_id
    assert reference in provider.requests[0].body.decode()
    assert AiOutputSchema("a" + "B9_-" * 15 + "xyz", {"type": "object"})


def test_a_tool_loop_shares_its_correlation_id(provider, usage):
    provider.answers("", tool_calls=[("call_1", "search", {"q": "green"})])
    request = AiRequest(usage, "Which tea?", tools=[SEARCH], correlation_id="task")

    response = gateway.complete(request)
    assert response.has_tool_calls()
    assert response.finish_reason == "tool_calls"
    assert response.tool_calls == (AiToolCall("call_1", "search", {"q": "green"}),)
    result = AiMessage.tool_result("call_1", {"price": Decimal("4.50")})
    final = gateway.complete(request.with_messages(AiMessage.from_response(response), result))

    assert not final.has_tool_calls()
    assert '{"price": "4.50"}' in provider.requests[1].json["messages"][-1]["content"]
    assert AiUsageLog.objects.filter(correlation_id="task").count() == 2


def test_forbidden_tools_are_still_sent_and_never_offered_to_run(provider, usage):
    provider.answers("", tool_calls=[("call_1", "search", {})])
    response = ask(usage, tools=[SEARCH], allow_tool_calls=False)
    sent = provider.requests[0].json
    assert (len(sent["tools"]), sent["tool_choice"]) == (1, "none")
    assert not response.has_tool_calls()


def test_another_providers_state_is_not_sent(provider, usage):
    state = {"provider": "anthropic", "state": [{"signature": "foreign"}]}
    turns = [AiMessage.user("a"), AiMessage("assistant", "b", provider_state=state)]
    ask(usage, [*turns, AiMessage.user("c")])
    assert b"foreign" not in provider.requests[0].body


def test_provider_options_go_only_to_their_provider(provider, usage):
    options = {"openai_compatible": {"temperature": 0.2}, "anthropic": {"effort": "high"}}
    ask(usage, provider_options=options)
    assert provider.requests[0].json["temperature"] == 0.2
    assert b"effort" not in provider.requests[0].body


def test_a_providers_own_tool_needs_no_declaration(provider, declare):
    tools = [{"type": "web_search"}]
    ask(declare(capabilities=[]), provider_options={"openai_compatible": {"tools": tools}})
    assert provider.requests[0].json["tools"] == tools


def test_an_unknown_usage_suggests_the_nearest_and_is_not_logged(provider, usage):
    with pytest.raises(UnknownAiUsageError, match=r"Did you mean 'shop\.writer'"):
        ask("shop.writre")
    assert not AiUsageLog.objects.exists()


@pytest.mark.parametrize(
    ("fields", "capability"),
    [
        ({"tools": [SEARCH]}, "TOOLS"),
        ({"output_schema": AiOutputSchema("a", {"type": "object"})}, "STRUCTURED_OUTPUT"),
        ({"text": [AiMessage.user("", images=[photo()])]}, "VISION"),
    ],
)
def test_a_request_keeps_to_its_declaration(provider, declare, fields, capability):
    with pytest.raises(AiUsageViolationError, match=f"AiCapability.{capability}"):
        ask(declare(capabilities=[]), **fields)
    assert (provider.requests, AiUsageLog.objects.count()) == ([], 0)


def test_streaming_must_be_declared(provider, declare):
    with pytest.raises(AiUsageViolationError, match="STREAMING"):
        next(gateway.stream(AiRequest(declare(capabilities=[]), "Hi")))


def test_only_a_request_is_accepted(provider):
    with pytest.raises(InvalidAiArgumentError, match="AiRequest"):
        gateway.complete("Which tea?")


def test_a_blocking_call_in_an_event_loop_names_its_twin(transactional_db, provider, usage):
    async def view():
        ask(usage)

    with pytest.raises(AiUsageViolationError, match="acomplete"):
        asyncio.run(view())
