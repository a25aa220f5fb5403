"""Any server that speaks Chat Completions.

Such a connection may point at a host that we know, and then gets what that host expects.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from aigateway.providers import registry, wire
from aigateway.providers.base import Adapter, Endpoint, Json, ModelProfile, Prompt, WireRequest
from aigateway.providers.description import OUTSIDE_EU, host_of
from aigateway.providers.formats import building
from aigateway.providers.formats.chat import MISTRAL_MODEL, ChatAdapter
from aigateway.providers.vendors.openai import OpenAiAdapter
from aigateway.providers.vendors.presets import Preset
from aigateway.values import AiProvider

AZURE_DOMAINS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
# Azure serves other makers' models on Chat Completions. Only a deployment's name can tell.
OTHER_MAKERS = re.compile(
    r"llama|deepseek|grok|cohere|kimi|qwen|gpt-oss|model-router|\b(phi|glm|mai)(\b|\d)",
    re.IGNORECASE,
)
# The options that Responses has no counterpart for.
CHAT_ONLY_OPTIONS = {
    *("audio", "frequency_penalty", "function_call", "functions", "logit_bias", "logprobs"),
    *("modalities", "prediction", "presence_penalty", "response_format", "seed", "stop"),
    *("web_search_options", "data_sources"),
}


class CompatibleAdapter(Preset):
    name = AiProvider.OPENAI_COMPATIBLE
    label = AiProvider.OPENAI_COMPATIBLE.label
    hosts = {"openrouter.ai": OUTSIDE_EU}
    asks_jurisdiction = True
    key_is_optional = True

    def adapter_for_call(
        self, endpoint: Endpoint, model: str, options: Mapping[str, Any]
    ) -> Adapter:
        needs_chat = not CHAT_ONLY_OPTIONS.isdisjoint(options)
        if host_of(endpoint.base_url).endswith(AZURE_DOMAINS):
            if MISTRAL_MODEL.search(model):
                # These refuse `max_completion_tokens`.
                return self
            # Azure's older paths have no Responses.
            if needs_chat or OTHER_MAKERS.search(model) or not endpoint.base_url.endswith("/v1"):
                return AzureChatAdapter()
            return AzureResponsesAdapter()
        owner = registry.owner_of(endpoint.base_url)
        if isinstance(owner, OpenAiAdapter):
            return OpenAiChatAdapter() if needs_chat else ChatOptionsResponsesAdapter()
        # This connection lacks any fields that the host's own provider asks for.
        if isinstance(owner, ChatAdapter) and not owner.connection_fields:
            return owner
        return self

    def stops_when_left(self, endpoint: Endpoint) -> bool:
        # A shop's own server, such as vLLM or llama.cpp, stops.
        return endpoint.allow_private_network


class AzureChatAdapter(Preset):
    output_cap_field = "max_completion_tokens"
    shows_schema = True


class OpenAiChatAdapter(AzureChatAdapter):
    stores_answers = True


class ChatOptionsResponsesAdapter(OpenAiAdapter):
    """Responses, for a caller who writes options as Chat Completions spells them."""

    def build(self, endpoint: Endpoint, model: ModelProfile, prompt: Prompt) -> WireRequest:
        prompt = replace(prompt, options=in_responses_terms(prompt.options))
        return super().build(endpoint, model, prompt)


class AzureResponsesAdapter(ChatOptionsResponsesAdapter):
    # An embedding deployment may be another maker's, whatever its name.
    packs_vectors = False
    batch_texts = Adapter.batch_texts
    batch_tokens = Adapter.batch_tokens


def in_responses_terms(given: Mapping[str, Any]) -> Json:
    options = dict(given)
    if effort := options.pop("reasoning_effort", None):
        options = building.merged({"reasoning": {"effort": effort}}, options)
    if verbosity := options.pop("verbosity", None):
        options = building.merged({"text": {"verbosity": verbosity}}, options)
    if "tool_choice" in options:
        options["tool_choice"] = flattened(options["tool_choice"])
    if isinstance(options.get("tools"), list):
        options["tools"] = [flattened(tool) for tool in options["tools"]]
    return options


def flattened(tool: object) -> object:
    """Chat Completions nests a tool's fields under its type, and Responses does not."""
    kind = wire.dig(tool, "type")
    fields = wire.dig(tool, str(kind))
    return {"type": kind, **fields} if isinstance(fields, dict) else tool
