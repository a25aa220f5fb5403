"""The providers that a merchant can pick, and the hosts whose place and prices we know."""

from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

from aigateway.values import AiJurisdiction, AiProvider

EU = AiJurisdiction.EUROPEAN_UNION
OUTSIDE_EU = AiJurisdiction.OUTSIDE_EUROPEAN_UNION


@dataclass(frozen=True)
class Vendor:
    """A provider's wire format and habits. Without a `base_url`, the merchant gives the address."""

    wire_format: Literal["responses", "messages", "chat", "ollama"]
    base_url: str = ""
    key_variable: str = ""
    needs_key: bool = True
    # How its Chat Completions differ from OpenAI's.
    output_cap_field: str = "max_tokens"
    takes_stream_options: bool = True
    stores_answers: bool = False
    # Call ids of nine letters and digits, and no user's turn straight after a tool result.
    mistral_rules: bool = False
    # Embeddings. The default batch is the most that Hugging Face's embedding server takes.
    dimensions_field: str = "dimensions"
    packs_vectors: bool = False
    batch_texts: int = 32
    batch_tokens: int = 16_384


@dataclass(frozen=True)
class Host:
    provider: AiProvider
    jurisdiction: AiJurisdiction
    price_factor: Decimal = Decimal(1)


VENDORS = {
    AiProvider.MISTRAL: Vendor(
        "chat",
        "https://api.eu.mistral.ai/v1",
        key_variable="MISTRAL_API_KEY",
        takes_stream_options=False,
        mistral_rules=True,
        dimensions_field="output_dimension",
        batch_texts=128,
    ),
    AiProvider.ANTHROPIC: Vendor(
        "messages", "https://api.anthropic.com/v1", key_variable="ANTHROPIC_API_KEY"
    ),
    AiProvider.OPENAI: Vendor(
        "responses",
        "https://api.openai.com/v1",
        key_variable="OPENAI_API_KEY",
        output_cap_field="max_completion_tokens",
        stores_answers=True,
        packs_vectors=True,
        # OpenAI takes 2048 texts, but their vectors would pass our limit on an answer's size.
        batch_texts=128,
        batch_tokens=300_000,
    ),
    AiProvider.OPENAI_COMPATIBLE: Vendor("chat", needs_key=False),
    AiProvider.SCALEWAY: Vendor("chat", "https://api.scaleway.ai/v1"),
    AiProvider.OVHCLOUD: Vendor("chat", "https://oai.endpoints.kepler.ai.cloud.ovh.net/v1"),
    AiProvider.ALBERT: Vendor(
        "chat", "https://albert.api.etalab.gouv.fr/v1", output_cap_field="max_completion_tokens"
    ),
    AiProvider.OLLAMA: Vendor("ollama", "http://localhost:11434", needs_key=False),
    AiProvider.THELIA_AI: Vendor("chat"),
}

# Where data is processed follows the host: Mistral's and OpenAI's main hosts serve from anywhere.
HOSTS = {
    "api.mistral.ai": Host(AiProvider.MISTRAL, OUTSIDE_EU),
    "api.eu.mistral.ai": Host(AiProvider.MISTRAL, EU, Decimal("1.1")),
    "api.openai.com": Host(AiProvider.OPENAI, OUTSIDE_EU),
    "eu.api.openai.com": Host(AiProvider.OPENAI, EU, Decimal("1.1")),
    "api.anthropic.com": Host(AiProvider.ANTHROPIC, OUTSIDE_EU),
    "api.scaleway.ai": Host(AiProvider.SCALEWAY, EU),
    "oai.endpoints.kepler.ai.cloud.ovh.net": Host(AiProvider.OVHCLOUD, EU),
    "albert.api.etalab.gouv.fr": Host(AiProvider.ALBERT, EU),
    "openrouter.ai": Host(AiProvider.OPENAI_COMPATIBLE, OUTSIDE_EU),
    "generativelanguage.googleapis.com": Host(AiProvider.OPENAI_COMPATIBLE, OUTSIDE_EU),
}


AZURE_DOMAINS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
# Azure also serves other makers' models, some of which refuse `store`.
AZURE = Vendor("chat", output_cap_field="max_completion_tokens")


def host_of(base_url: str) -> str:
    return (urlsplit(base_url).hostname or "").rstrip(".")


def known_host(base_url: str) -> Host | None:
    return HOSTS.get(host_of(base_url))


@lru_cache(maxsize=256)
def vendor_at(provider: AiProvider, base_url: str) -> Vendor:
    """Whose habits to follow: a compatible connection may point at a vendor that we know."""
    if provider != AiProvider.OPENAI_COMPATIBLE:
        return VENDORS[provider]
    if host_of(base_url).endswith(AZURE_DOMAINS):
        return AZURE
    host = known_host(base_url)
    return VENDORS[host.provider if host else provider]
