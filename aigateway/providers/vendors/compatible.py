"""Any server that speaks Chat Completions.

Such a connection may point at a host that we know, and then gets what that host expects.
"""

from collections.abc import Mapping
from typing import Any

from aigateway.providers import registry
from aigateway.providers.base import Adapter, Endpoint
from aigateway.providers.description import host_of
from aigateway.providers.formats.chat import ChatAdapter
from aigateway.providers.vendors import azure
from aigateway.providers.vendors.chat_options import CHAT_ONLY_OPTIONS, ChatOptionsResponsesAdapter
from aigateway.providers.vendors.openai import OpenAiAdapter
from aigateway.providers.vendors.presets import Preset
from aigateway.values import AiProvider


class CompatibleAdapter(Preset):
    name = AiProvider.OPENAI_COMPATIBLE
    label = AiProvider.OPENAI_COMPATIBLE.label
    asks_jurisdiction = True
    key_is_optional = True

    def adapter_for_call(
        self, endpoint: Endpoint, model: str, options: Mapping[str, Any]
    ) -> Adapter:
        if host_of(endpoint.base_url).endswith(azure.DOMAINS):
            return azure.adapter_for(endpoint, model, options) or self
        owner = registry.owner_of(endpoint.base_url)
        if isinstance(owner, OpenAiAdapter):
            needs_chat = not CHAT_ONLY_OPTIONS.isdisjoint(options)
            return OpenAiChatAdapter() if needs_chat else ChatOptionsResponsesAdapter()
        # This connection lacks any fields that the host's own provider asks for.
        if isinstance(owner, ChatAdapter) and not owner.connection_fields:
            return owner
        return self

    def stops_when_left(self, endpoint: Endpoint) -> bool:
        # A shop's own server, such as vLLM or llama.cpp, stops.
        return endpoint.allow_private_network


class OpenAiChatAdapter(azure.AzureChatAdapter):
    stores_answers = True
