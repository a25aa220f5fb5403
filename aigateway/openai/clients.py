"""The official SDK's clients, wired to the gateway in this process. They need no key."""

from types import ModuleType
from typing import TYPE_CHECKING, Any

import httpx
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured

from aigateway.declarations import get_usage
from aigateway.openai.transports import BASE_URL, AsyncTransport, Transport
from aigateway.values import AiUsage
from aigateway.values.usage import usage_id_of

if TYPE_CHECKING:
    from openai import AsyncOpenAI, OpenAI


def client(usage: AiUsage | str) -> "OpenAI":
    """An `openai.OpenAI` whose every request is a call of `usage`, for the current actor."""
    http = httpx.Client(transport=Transport(checked_id(usage)), trust_env=False)
    made: OpenAI = sdk().OpenAI(**arguments(http))
    return made


def async_client(usage: AiUsage | str) -> "AsyncOpenAI":
    """The same, as an `openai.AsyncOpenAI`."""
    http = httpx.AsyncClient(transport=AsyncTransport(checked_id(usage)), trust_env=False)
    made: AsyncOpenAI = sdk().AsyncOpenAI(**arguments(http))
    return made


def checked_id(usage: AiUsage | str) -> str:
    # A module that makes its client on import may be loaded before the usage is declared.
    return get_usage(usage).id if apps.ready else usage_id_of(usage)


def arguments(http: httpx.Client | httpx.AsyncClient) -> dict[str, Any]:
    # The SDK insists on a key, and would otherwise read a real one from the environment.
    return {"base_url": BASE_URL, "api_key": "none", "http_client": http}


def sdk() -> ModuleType:
    try:
        import openai
    except ImportError:
        raise ImproperlyConfigured(
            "These clients are the official SDK's. Install it with: pip install openai"
        ) from None
    return openai
