"""One request, with its key, and its response."""

from asyncio import AbstractEventLoop
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import httpx
from django.utils.translation import gettext_noop

from aigateway.conf import options
from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure
from aigateway.providers.auth import BearerAuth
from aigateway.providers.base import WireRequest
from aigateway.providers.transport import connections, failures
from aigateway.providers.transport.backends import AsyncBackend, Destination, SyncBackend


class Url(NamedTuple):
    host: bytes
    port: int
    secure: bool
    authority: str
    target: str


class RoundTrip:
    """Call `start`, then `read`. The caller closes it, also after an error."""

    backend: SyncBackend | AsyncBackend | None = None
    connection: connections.Connection | None = None

    async def start(
        self, request: WireRequest, deadline: float, loop: AbstractEventLoop | None
    ) -> None:
        """Send the request, and read the status and the headers. Without a loop, block."""
        url = _locate(request.endpoint.base_url, request.path)
        destination = Destination(
            url.host,
            url.port,
            url.secure,
            request.endpoint.allow_private_network,
            options().ALLOW_INSECURE_URLS,
        )
        head = _head(request, url)
        self.connection = connections.acquire(destination, loop)
        self.backend = self.connection.backend
        self.backend.begin(deadline)
        response = await self.connection.request(head + (request.body or b""))
        self.status, self.headers = response.status, response.headers
        self.compressed = self.headers.get("content-encoding", "").lower() not in ("", "identity")

    async def read(self) -> bytes:
        if self.compressed:
            raise AiProviderUnavailableError(
                gettext_noop("The provider compressed its answer, though it was asked not to."),
                reason=ProviderFailure.MALFORMED_ANSWER,
            )
        if not (connection := self.connection):
            raise ConnectionAbortedError
        if not (chunk := await connection.read()):
            # A body also stops short when its loop has ended.
            if not self._take_connection() or connection.backend.we_hung_up:
                raise ConnectionAbortedError
            connections.release(connection)
        return chunk

    async def close(self) -> None:
        if connection := self._take_connection():
            connection.hang_up()

    @property
    def sent(self) -> bool:
        return bool(self.backend and self.backend.sent)

    def explain(self, error: BaseException) -> BaseException:
        return failures.explain(error, sent=self.sent)

    def _take_connection(self) -> connections.Connection | None:
        """Either a reader keeps it for the next call or another thread hangs up, never both."""
        connection, self.connection = self.connection, None
        return connection


def _head(request: WireRequest, url: Url) -> bytes:
    headers = {
        "host": url.authority,
        "accept-encoding": "identity",
        "user-agent": "django-aigateway",
    }
    if request.body is not None:
        headers |= {"content-type": "application/json", "content-length": str(len(request.body))}
    headers |= {name.lower(): value for name, value in request.headers.items()}
    auth = request.auth or BearerAuth(request.endpoint.api_key)
    address = f"{'https' if url.secure else 'http'}://{url.authority}{url.target}"
    method = "GET" if request.body is None else "POST"
    try:
        unsigned = httpx.Request(method, address, headers=headers, content=request.body)
        headers = dict(next(auth.sync_auth_flow(unsigned)).headers)
    except UnicodeError:
        raise failures.UnsendableHeader from None
    lines = [f"{name}: {value}" for name, value in headers.items()]
    if not (text := "".join(lines)).isascii() or not text.isprintable():
        raise failures.UnsendableHeader
    start = f"{'GET' if request.body is None else 'POST'} {url.target} HTTP/1.1"
    return "\r\n".join([start, *lines, "", ""]).encode()


@lru_cache(maxsize=256)
def _locate(base_url: str, path: str) -> Url:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(f"{base_url}/{path.removeprefix('/')}" if path else base_url)
        has_valid_port = url.port is None or 0 < url.port < 2**16
        if url.scheme in ("http", "https") and url.raw_host and has_valid_port:
            secure = url.scheme == "https"
            port = url.port or (443 if secure else 80)
            return Url(url.raw_host, port, secure, url.netloc.decode(), url.raw_path.decode())
    raise AiProviderUnavailableError(
        gettext_noop("The connection's address is not a valid http or https URL."),
        reason=ProviderFailure.ADDRESS_REFUSED,
    )
