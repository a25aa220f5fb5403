"""OpenRouter: prices from its listing, and the cost that it reports."""

from decimal import Decimal

import pytest

from aigateway import AiRequest, InvalidAiArgumentError
from aigateway.models import AiConnection, AiModel
from aigateway.services import gateway, probes, writer
from tests.admin import pages
from tests.loopback import chat_answer, chat_deltas, chat_ending, chat_usage, sse
from tests.providers import sdk_types
from tests.providers.asking import STOCK, failure_of

# At the test model's prices.
BY_TOKENS = "0.00002"


@pytest.mark.parametrize(
    ("reported", "cost"),
    [
        ({"cost": 0.0042}, "0.0042"),
        ({"cost": 0}, "0"),
        ({"cost": 1e-4, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, "2.0001"),
        ({"cost": 0, "is_byok": True}, BY_TOKENS),
        ({"cost": -1}, BY_TOKENS),
        ({"cost": "NaN"}, BY_TOKENS),
        ({}, BY_TOKENS),
    ],
)
def test_the_reported_cost_is_the_calls_cost(ask, reported, cost):
    asker = ask("openrouter")
    usage = {**chat_usage(10, 5), **reported}
    whole = asker.complete({**chat_answer(), "usage": usage})
    finish, done = chat_ending(tokens=None)
    streamed = asker.stream(*chat_deltas("Tea."), finish, *sse({"usage": usage}), done)
    assert whole.cost == streamed.cost == Decimal(cost)


def test_an_import_brings_prices_per_million_tokens(ask, server):
    ask("openrouter")
    pricing = {"prompt": "0.00000015", "completion": "0.0000006", "input_cache_read": "7.5e-8"}
    server.sends_json(
        {
            "data": [
                {"id": "acme/one", "pricing": pricing, "supported_parameters": ["tools"]},
                {"id": "openrouter/auto", "pricing": {"prompt": "-1", "completion": "-1"}},
            ]
        }
    )
    one, router = probes.import_models(AiConnection.objects.get())
    prices = (one.input_price, one.output_price, one.cache_read_price)
    assert prices == (Decimal("0.15"), Decimal("0.6"), Decimal("0.075"))
    assert (one.capabilities, router.prices()) == (["tools"], None)
    assert server.requests[0].path == "/v1/models/user"


def test_a_request_is_chat_completions_with_openrouters_reasoning(ask, server):
    ask("openrouter").complete(chat_answer(), tools=[STOCK], reasoning="high")
    body = server.requests[0].json
    assert body.pop("reasoning") == {"effort": "high"}
    del body["provider"]
    assert sdk_types.is_accepted("openai_compatible", body)


@pytest.mark.parametrize("name", ["models", "plugins", "preset", "web_search_options"])
def test_what_is_billed_on_top_cannot_be_asked_for(usage, name):
    with pytest.raises(InvalidAiArgumentError, match="cannot set"):
        AiRequest(usage, "Which tea?", provider_options={"openrouter": {name: ["web"]}})


@pytest.mark.parametrize(
    ("text", "asked", "prompt", "completion"),
    [
        ("Which tea?", {}, 1, 2),
        ("Which tea?", {"prompt": 50, "completion": 0.5, "request": 1}, 1, 0.5),
        ("Which tea? " * 100, {}, 3, 4),
    ],
)
def test_no_host_may_cost_more_than_was_held(ask, text, asked, prompt, completion):
    asker = ask("openrouter", long_prompt_tokens=1000, long_input_price="3", long_output_price="4")
    options = {"provider": {"zdr": True, "max_price": asked}} if asked else None

    routing = asker.sent(text, options=options)["provider"]

    assert routing["max_price"] == {"prompt": prompt, "completion": completion, "request": 0}
    assert routing.get("zdr", False) == bool(asked)


def test_a_price_that_has_risen_is_named_and_the_fallback_answers(ask, route, server):
    spare = route(tier="standard", name="spare")
    asker = ask("openrouter")
    error = {"code": 404, "message": "No endpoints found that satisfy the max price for this"}
    server.sends_json({"error": error}, status=404)
    assert failure_of(gateway.complete, asker.request()).reason == "price_exceeded"

    own = AiModel.objects.get(provider="openrouter")
    fallback = {"fallback_connection": spare.connection, "fallback_model": spare.model}
    writer.assign_tier("fast", own.connection, own, **fallback)
    server.sends_json({"error": error}, status=404)
    assert gateway.complete(asker.request()).model == "spare"


def test_embeddings_are_limited_in_price_and_charged_the_reported_cost(ask, declare, server):
    ask("openrouter")
    usage = declare("shop.search", capabilities=["embeddings"])
    row = AiConnection.objects.get()
    model = writer.save_model(
        connection=row, name="vectors", capabilities=["embeddings"], input_price="0.02"
    )
    writer.save_usage_setting(usage, connection=row, model=model)
    server.sends_json({"data": [{"embedding": [1]}], "usage": {"prompt_tokens": 2, "cost": 7e-8}})

    assert gateway.embed(usage, "sencha").cost == Decimal("0.00000007")
    assert server.requests[0].json["provider"]["max_price"]["prompt"] == 0.02


def test_an_import_brings_the_prices_of_long_prompts_and_of_peak_hours(ask, server):
    ask("openrouter")
    overrides = [
        {"min_prompt_tokens": 200_000, "prompt": "0.000009"},
        {"min_prompt_tokens": 100_000, "prompt": "0.000005", "completion": "0.000025"},
        {"utc_start": 100, "utc_end": 400, "completion": "0.000006"},
    ]
    pricing = {"prompt": "0.000001", "completion": "0.000005", "overrides": overrides}
    server.sends_json({"data": [{"id": "acme/one", "pricing": pricing}]})

    (model,) = probes.import_models(AiConnection.objects.get())

    assert (model.input_price, model.output_price) == (1, 6)
    assert (model.long_input_price, model.long_output_price) == (9, 25)
    assert model.long_prompt_tokens == 100_000


def test_a_second_import_reprices_what_the_merchant_has_not_edited(ask, server, admin_client):
    ask("openrouter")
    row = AiConnection.objects.get()

    def lists(**prices):
        pricings = {name: {"prompt": price, "completion": price} for name, price in prices.items()}
        server.sends_json({"data": [{"id": name, "pricing": p} for name, p in pricings.items()]})

    lists(risen="1e-6", same="1e-6", edited="1e-6", unpriced="1e-6")
    risen, _, edited, _ = probes.import_models(row)
    writer.save_model(edited, input_price="7")
    lists(risen="3e-6", same="1e-6", edited="3e-6", unpriced="-1")
    page = pages.post(admin_client, f"{pages.CONNECTIONS}{row.pk}/import/")

    prices = dict(row.own_models.values_list("name", "input_price"))
    assert prices == {"small": 1, "risen": 3, "same": 1, "edited": 7, "unpriced": 1}
    assert "1 model of “Loopback” has new prices." in page
    assert "new prices" in pages.visit(admin_client, f"{pages.MODELS}{risen.pk}/history/")
