"""One request, with its key, and its response."""

from asyncio import AbstractEventLoop
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import h11
import httpx
from django.utils.translation import gettext_noop

from aigateway.conf import options
from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure
from aigateway.providers.base import WireRequest
from aigateway.providers.transport import connections, failures
from aigateway.providers.transport.backends import AsyncBackend, Destination, SyncBackend


class Url(NamedTuple):
    host: bytes
    port: int
    secure: bool
    authority: str
    target: bytes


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
        response = await self.connection.request(head, request.body or b"")
        self.status = response.status_code
        self.headers = {name.decode(): value.decode("latin-1") for name, value in response.headers}
        codings = {value.lower() for name, value in response.headers if name == b"content-encoding"}
        self.compressed = bool(codings - {b"", b"identity"})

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
        backend = self.backend
        if backend and backend.server_hung_up and isinstance(error, h11.RemoteProtocolError):
            # h11 has one error for an answer that is cut and for one that is not HTTP.
            error = ConnectionResetError()
        return failures.explain(error, sent=self.sent)

    def _take_connection(self) -> connections.Connection | None:
        """Either a reader keeps it for the next call or another thread hangs up, never both."""
        connection, self.connection = self.connection, None
        return connection


def _head(request: WireRequest, url: Url) -> h11.Request:
    headers = {
        "host": url.authority,
        "accept-encoding": "identity",
        "user-agent": "django-aigateway",
    }
    if request.body is not None:
        headers |= {"content-type": "application/json", "content-length": str(len(request.body))}
    headers |= {name.lower(): value for name, value in request.headers.items()}
    if key := request.endpoint.api_key:
        name = request.key_header.lower()
        headers[name] = ("Bearer " if name == "authorization" else "") + key.reveal().strip()
    # h11 would quote a value that it refuses.
    if not all(text.isascii() and text.isprintable() for text in (*headers, *headers.values())):
        raise h11.LocalProtocolError("A header cannot be sent.")
    method = b"GET" if request.body is None else b"POST"
    return h11.Request(method=method, target=url.target, headers=[*headers.items()])


@lru_cache(maxsize=256)
def _locate(base_url: str, path: str) -> Url:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(f"{base_url}/{path.removeprefix('/')}" if path else base_url)
        has_valid_port = url.port is None or 0 < url.port < 2**16
        if url.scheme in ("http", "https") and url.raw_host and has_valid_port:
            secure = url.scheme == "https"
            port = url.port or (443 if secure else 80)
            return Url(url.raw_host, port, secure, url.netloc.decode(), url.raw_path)
    raise AiProviderUnavailableError(
        gettext_noop("The connection's address is not a valid http or https URL."),
        reason=ProviderFailure.ADDRESS_REFUSED,
    )
