"""The models that a connection offers, and what the provider says of them."""

from dataclasses import dataclass

from aigateway.providers import wire
from aigateway.providers.base import Endpoint, Json, WireRequest
from aigateway.providers.formats import building, messages, ollama
from aigateway.providers.vendors import VENDORS
from aigateway.values import AiCapability, AiProvider

# Mistral's and Ollama's words for what a model does, and OpenRouter's parameters and modalities.
CAPABILITY_WORDS = {
    AiCapability.STREAMING: {"completion_chat", "completion", "max_tokens"},
    AiCapability.STRUCTURED_OUTPUT: {"completion_chat", "completion", "structured_outputs"},
    AiCapability.TOOLS: {"function_calling", "tools"},
    AiCapability.VISION: {"vision", "image"},
    AiCapability.EMBEDDINGS: {"embedding"},
}
CONTEXT_FIELDS = ("max_context_length", "context_length", "context_window", "max_model_len")


@dataclass(frozen=True)
class ListedModel:
    """None, or an empty `least_thinking`, means that the provider does not say."""

    name: str
    capabilities: frozenset[AiCapability] | None = None
    context_size: int | None = None
    max_output_tokens: int | None = None
    least_thinking: str = ""


def build(endpoint: Endpoint) -> WireRequest:
    wire_format = VENDORS[endpoint.provider].wire_format
    if wire_format == "ollama":
        return WireRequest(ollama.native(endpoint), "/api/tags")
    if wire_format == "messages":
        # A page holds 20 models unless asked otherwise, and 1000 at most.
        path = "/models?limit=1000"
        return WireRequest(endpoint, path, headers=messages.HEADERS, auth=messages.auth(endpoint))
    return WireRequest(endpoint, "/models")


def parse(provider: AiProvider, body: bytes) -> list[ListedModel]:
    wire_format = VENDORS[provider].wire_format
    list_field, name_field = ("models", "name") if wire_format == "ollama" else ("data", "id")
    describe = anthropic_model if wire_format == "messages" else other_model
    with wire.expecting_shape():
        answer = wire.decode(body)
        # Together answers with the bare list.
        entries = answer if isinstance(answer, list) else answer[list_field]
        models = [
            describe(wire.mended(wire.typed(str, entry[name_field])), entry)
            for entry in wire.optional(list, entries)
        ]
    return list({model.name: model for model in models if model.name}.values())


def size(*candidates: object) -> int | None:
    return next(filter(None, map(wire.count, candidates)), None)


def anthropic_model(name: str, entry: Json) -> ListedModel:
    def supports(*path: str) -> bool:
        return wire.dig(entry, "capabilities", *path, "supported") is True

    has = {
        AiCapability.STREAMING: True,
        AiCapability.TOOLS: True,
        AiCapability.STRUCTURED_OUTPUT: supports("structured_outputs"),
        AiCapability.VISION: supports("image_input"),
    }
    thinking = (kind for kind in messages.THINKING_TYPES if supports("thinking", "types", kind))
    return ListedModel(
        name,
        frozenset(filter(has.get, has)) if entry.get("capabilities") else None,
        size(entry.get("max_input_tokens")),
        size(entry.get("max_tokens")),
        next(thinking, ""),
    )


def other_model(name: str, entry: Json) -> ListedModel:
    said = words_in(entry.get("capabilities")) | words_in(entry.get("supported_parameters"))
    if said:
        said |= words_in(wire.dig(entry, "architecture", "input_modalities"))
    capabilities = frozenset(kind for kind, words in CAPABILITY_WORDS.items() if said & words)
    efforts = words_in(entry.get("reasoning_efforts"))
    least = (effort for effort in building.EFFORTS if effort in efforts)
    return ListedModel(
        name,
        capabilities if said else None,
        size(*map(entry.get, CONTEXT_FIELDS)),
        size(
            entry.get("max_completion_tokens"),
            wire.dig(entry, "top_provider", "max_completion_tokens"),
        ),
        next(least, ""),
    )


def words_in(value: object) -> set[str]:
    """The strings of a list, or the names that an object sets to true."""
    if isinstance(value, dict):
        return {name for name, is_set in value.items() if is_set is True}
    return {word for word in value if isinstance(word, str)} if isinstance(value, list) else set()
