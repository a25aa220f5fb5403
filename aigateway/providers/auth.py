"""Sends an API key in a header, which is how most providers authenticate a request.

This module imports httpx, which is slow to load: import it where a request is built.
"""

from collections.abc import Generator

import httpx

from aigateway.values.secret import Secret

__all__ = ["BearerAuth", "KeyAuth"]


class KeyAuth(httpx.Auth):
    """Puts `prefix` and `key` in `header`. Without a key, it adds nothing."""

    def __init__(self, key: Secret | None, header: str, prefix: str = "") -> None:
        self.key = key
        self.header = header
        self.prefix = prefix

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if self.key:
            request.headers[self.header] = self.prefix + self.key.reveal().strip()
        yield request


class BearerAuth(KeyAuth):
    """Sends `key` as a bearer token."""

    def __init__(self, key: Secret | None) -> None:
        super().__init__(key, "authorization", "Bearer ")
