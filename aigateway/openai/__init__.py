"""OpenAI's API, served by the shop, so that code written for it is budgeted and logged too."""

from aigateway.openai.clients import async_client, client
from aigateway.openai.keys import create_key, find_key, revoke_key

__all__ = ["async_client", "client", "create_key", "find_key", "revoke_key"]
