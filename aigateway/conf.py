"""Reads the optional `AIGATEWAY` setting, and holds the default of each of its keys."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver


@dataclass(frozen=True, repr=False)
class Options:
    """Every key of `AIGATEWAY`, with its default. `docs/operators/settings.md` explains them."""

    ALLOW_INSECURE_URLS: bool = False
    ENCRYPTION_KEYS: Sequence[str] = ()
    TRUSTED_PROXIES: int | None = None
    PROVIDERS: Sequence[str] = ()

    CONNECT_TIMEOUT: float = 10
    READ_TIMEOUT: float = 120
    DEADLINE: float = 300
    MAX_RETRY_WAIT: float = 5
    MAX_ANSWER_BYTES: int = 32 * 1024 * 1024
    MAX_REQUEST_CHARACTERS: int = 400_000
    DEFAULT_MAX_OUTPUT_TOKENS: int = 4096
    PUBLIC_REQUESTS_PER_MINUTE: int = 10
    PUBLIC_REQUESTS_PER_DAY: int = 200

    LEDGER_CONNECTIONS: int = 8
    LOG_RETENTION_DAYS: int | None = None

    BULK_QUEUE: str = ""

    PROPOSAL_LIFETIME_HOURS: int = 24
    TOOL_ARGUMENT_RETENTION_DAYS: int = 30
    MCP_ALLOWED_ORIGINS: Sequence[str] = ()
    MCP_REQUESTS_PER_MINUTE: int = 60
    MCP_REQUESTS_PER_DAY: int = 2000

    AGENT_READABLE_COLUMNS: Sequence[str] = ()
    AGENT_READABLE_FILES: Sequence[str] = ()
    AGENT_HIDDEN_TABLES: Sequence[str] = ()
    AGENT_HIDDEN_COLUMNS: Sequence[str] = ()
    AGENT_HIDDEN_FILES: Sequence[str] = ()
    AGENT_DANGEROUS_COMMANDS: Sequence[str] = ()

    HTML_SANITIZER: str = "aigateway.guardrails.html.sanitize_with_bleach"
    MISTRAL_MODERATION_MODEL: str = "mistral-moderation-2603"
    MISTRAL_BLOCKING_CATEGORIES: Sequence[str] = (
        "sexual",
        "hate_and_discrimination",
        "violence_and_threats",
        "dangerous",
        "criminal",
        "selfharm",
        "jailbreaking",
    )
    OPENAI_MODERATION_MODEL: str = "omni-moderation-latest"
    PHONE_REGIONS: Sequence[str] = ("FR", "BE", "CH", "DE", "ES", "GB", "IT", "NL", "US")


OPTION_NAMES = frozenset(option.name for option in fields(Options))


@cache
def options() -> Options:
    # A system check reports an unknown key, or a setting that is not a dict.
    chosen = getattr(settings, "AIGATEWAY", {})
    if not isinstance(chosen, dict):
        return Options()
    return Options(**{name: chosen[name] for name in OPTION_NAMES.intersection(chosen)})


@receiver(setting_changed)
def forget_options(**kwargs: Any) -> None:
    options.cache_clear()
