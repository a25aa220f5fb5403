"""OpenAI's API, served by the shop, so that code written for it is budgeted and logged too."""

from aigateway.openai.keys import create_key, find_key, revoke_key

__all__ = ["create_key", "find_key", "revoke_key"]
