import json
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync

from aigateway import (
    AiBudgetExceededError,
    AiGuardrailBlockedError,
    AiJurisdictionRefusedError,
    AiProviderUnavailableError,
    AiUsageViolationError,
    InactiveAiUsageError,
    InvalidAiArgumentError,
)
from aigateway.services import gateway, writer
from tests.calls import ask, counted, only_row
from tests.loopback import Reply


def vectors_for(request):
    """Each text's vector is its length. OpenAI's format may come in any order."""
    rows = [[float(len(text))] for text in request.json["input"]]
    if request.path.endswith("/api/embed"):
        return Reply([json.dumps({"embeddings": rows, "prompt_eval_count": len(rows)})])
    data = [{"index": index, "embedding": row} for index, row in enumerate(rows)][::-1]
    return Reply([json.dumps({"data": data, "usage": {"prompt_tokens": len(rows)}})])


@pytest.fixture
def search(declare, route, server):
    def search(provider="openai_compatible", **fields):
        usage = declare("shop.search", capabilities=["embeddings"], **fields)
        connection = route(provider).connection
        model = writer.save_model(
            provider=provider,
            connection=connection,
            name="vectors",
            input_price="1",
            capabilities=["embeddings"],
        )
        writer.save_usage_setting(usage, connection=connection, model=model)
        return usage

    server.default = vectors_for
    return search


@pytest.mark.parametrize("embed", [gateway.embed, async_to_sync(gateway.aembed)])
@pytest.mark.parametrize("provider", ["openai", "mistral", "openai_compatible", "ollama"])
def test_texts_are_batched_kept_in_order_and_logged_once(search, server, provider, embed):
    usage = search(provider)
    result = embed(usage, ["x" * n for n in range(1, 301)], correlation_id="index")
    assert result.vectors == [[n] for n in range(1, 301)]
    assert (result.model, result.cost, result.estimated) == ("vectors", Decimal("0.0003"), False)
    assert len(server.requests) > 1
    row = only_row()
    assert (row.pk, row.input_tokens, row.correlation_id) == (result.log_id, 300, "index")
    assert counted(usage) == (result.cost, 0)


def test_one_text_and_a_size_can_be_given(search, server):
    assert gateway.embed(search(), "tea", dimensions=1).vectors == [[3]]
    assert server.requests[0].json["dimensions"] == 1


def test_the_whole_job_must_fit_the_budget_before_any_of_it_is_paid(search, server):
    usage = search()
    writer.save_usage_setting(usage, monthly_budget="0.001")
    with pytest.raises(AiBudgetExceededError):
        gateway.embed(usage, ["green tea"] * 100)
    assert server.requests == []


def test_batches_before_a_failure_are_paid_for(search, server):
    usage = search()
    server.default = lambda r: vectors_for(r) if len(server.requests) == 1 else Reply([], 400)
    with pytest.raises(AiProviderUnavailableError) as raised:
        gateway.embed(usage, ["tea"] * 40)
    row = only_row(pk=raised.value.log_id)
    assert (row.status, row.input_tokens, counted(usage)) == ("failed", 32, (row.cost, 0))


def test_a_missing_vector_is_a_failure_and_not_free(search, server):
    server.sends_json({"data": [{"index": 0, "embedding": [1.0]}]})
    with pytest.raises(AiProviderUnavailableError):
        gateway.embed(search(), ["a", "b"])
    assert (only_row().estimated, only_row().cost > 0) == (True, True)


def test_embeddings_never_follow_a_tier(provider, declare):
    with pytest.raises(InactiveAiUsageError):
        gateway.embed(declare(capabilities=["embeddings"]), "tea")


def test_a_usage_either_embeds_or_answers(search, usage):
    with pytest.raises(AiUsageViolationError, match="EMBEDDINGS"):
        gateway.embed(usage, "tea")
    with pytest.raises(AiUsageViolationError, match="embed"):
        ask(search())


def test_a_usage_cannot_declare_both(declare):
    with pytest.raises(InvalidAiArgumentError, match="no other capability"):
        declare(capabilities=["embeddings", "streaming"])


def test_eu_only_binds_embeddings(search):
    usage = search()
    writer.save_connection(writer.save_usage_setting(usage).connection, jurisdiction="outside_eu")
    writer.set_european_union_only(True)
    with pytest.raises(AiJurisdictionRefusedError):
        gateway.embed(usage, "tea")


@pytest.mark.parametrize("texts", [[], ["tea", " "], [1], None])
def test_bad_texts_are_refused(search, texts):
    with pytest.raises(InvalidAiArgumentError):
        gateway.embed(search(), texts)


@pytest.mark.parametrize("texts", [["x" * 11], ["x"] * 5001])
def test_the_size_limits_apply(search, texts):
    with pytest.raises(AiGuardrailBlockedError):
        gateway.embed(search(max_input_characters=10), texts)


def test_personal_data_is_replaced_in_what_is_embedded(search, server):
    gateway.embed(search(guardrails={"personal_data": "block"}), "Write to ada@example.com")
    assert b"ada@" not in server.requests[0].body
