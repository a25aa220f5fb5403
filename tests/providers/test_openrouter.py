"""OpenRouter: prices from its listing, and the cost that it reports."""

from decimal import Decimal

import pytest

from aigateway import AiRequest, InvalidAiArgumentError
from aigateway.models import AiConnection
from aigateway.services import probes
from tests.loopback import chat_answer, chat_deltas, chat_ending, chat_usage, sse
from tests.providers import sdk_types
from tests.providers.asking import STOCK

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
    assert sdk_types.is_accepted("openai_compatible", body)


@pytest.mark.parametrize("name", ["models", "plugins", "preset", "web_search_options"])
def test_what_is_billed_on_top_cannot_be_asked_for(usage, name):
    with pytest.raises(InvalidAiArgumentError, match="cannot set"):
        AiRequest(usage, "Which tea?", provider_options={"openrouter": {name: ["web"]}})
