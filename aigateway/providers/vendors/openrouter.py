"""OpenRouter, which lists its models' prices and reports what each call cost."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import ROUND_UP, Decimal, InvalidOperation
from typing import Any

from django.utils.translation import gettext_lazy as _

from aigateway.providers import wire
from aigateway.providers.base import Endpoint, Json, ModelProfile, Prompt, Reader, WireRequest
from aigateway.providers.description import IN_EU, OUTSIDE_EU
from aigateway.providers.formats import building
from aigateway.providers.formats.chat import ChatAdapter
from aigateway.providers.formats.chat_reader import ChatReader
from aigateway.providers.formats.openai_endpoints import listed_model, words_in
from aigateway.providers.listing import ListedModel, Listing
from aigateway.values import AiCapability, AiProvider, AiReasoning

# Our prices, and their names in the listing.
PRICES = {
    "input_price": "prompt",
    "output_price": "completion",
    "cache_read_price": "input_cache_read",
    "cache_write_price": "input_cache_write",
}
PRICE_STEP = Decimal("0.000001")
# No call costs as many dollars, and no token either.
MAX_AMOUNT = 10**6
ROUTING = "order only ignore allow_fallbacks require_parameters data_collection zdr max_price"


class OpenRouterAdapter(ChatAdapter):
    name = AiProvider.OPENROUTER
    label = AiProvider.OPENROUTER.label
    base_url = "https://openrouter.ai/api/v1"
    hosts = {"openrouter.ai": OUTSIDE_EU, "eu.openrouter.ai": IN_EU}
    key_variable = "OPENROUTER_API_KEY"
    key_help = _("On openrouter.ai, under Settings, then API Keys.")
    # Not any name: plug-ins, presets and web search are billed on top of the tokens.
    allowed_options = frozenset(
        {*(ChatAdapter.allowed_options or ()), "top_k", "min_p", "repetition_penalty", "user"}
        | {"reasoning.effort", "reasoning.enabled", "reasoning.exclude"}
        | {f"provider.{name}" for name in ROUTING.split()}
    )

    def reasoning_fields(self, model: ModelProfile, prompt: Prompt) -> Json:
        # OpenRouter drops the field for a model that does not reason.
        is_least = prompt.reasoning == AiReasoning.LEAST
        effort = building.least_effort(model) if is_least else str(prompt.reasoning)
        return {"reasoning": {"effort": effort}} if effort else {}

    def reader(self, headers: Mapping[str, str], *, stream: bool) -> Reader:
        return OpenRouterReader(headers, stream=stream)

    def build_listing(self, endpoint: Endpoint, cursor: str) -> WireRequest:
        # The models that this account may use. `/models` is public, so would pass any key.
        return self.get(endpoint, "/models/user")

    def read_listing(self, body: Any) -> Listing:
        return Listing([priced_model(entry) for entry in wire.optional(list, body["data"])])


class OpenRouterReader(ChatReader):
    def read_usage(self, usage: Json) -> None:
        super().read_usage(usage)
        cost = amount(usage.get("cost"))
        if cost is not None and usage.get("is_byok") is True:
            # With the shop's own key, `cost` is only OpenRouter's fee.
            upstream = amount(wire.dig(usage, "cost_details", "upstream_inference_cost"))
            cost = None if upstream is None else cost + upstream
        self.answer.cost = cost


def amount(value: object) -> Decimal | None:
    """A sum of dollars. The listing gives -1 for a router, whose price depends on its choice."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() and 0 <= number < MAX_AMOUNT else None


def priced_model(entry: Json) -> ListedModel:
    model = listed_model(entry["id"], entry)
    if "embeddings" in words_in(wire.dig(entry, "architecture", "output_modalities")):
        model = replace(model, capabilities={AiCapability.EMBEDDINGS})
    prices: Json = {}
    for ours, theirs in PRICES.items():
        if (per_token := amount(wire.dig(entry, "pricing", theirs))) is not None:
            prices[ours] = (per_token * 10**6).quantize(PRICE_STEP, ROUND_UP)
    return replace(model, **prices)
