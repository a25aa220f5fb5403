"""httpcore's own network backends, held to the address rules and to a call's deadline.

Both have coroutines for methods, so that one `Connection` serves sync and async callers. Those of
`SyncBackend` block, and never suspend.
"""

import asyncio
import os
import socket
import ssl
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from time import monotonic
from typing import Generic, NamedTuple, TypeVar

import httpcore
import httpx
from django.utils.translation import gettext_noop

from aigateway.conf import options
from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure
from aigateway.providers.network import refusal

Stream = TypeVar("Stream", bound=httpcore.NetworkStream | httpcore.AsyncNetworkStream)

LEAST_SECONDS_PER_ADDRESS = 2
# What a socket takes in one go.
WRITE_SIZE = 16 * 1024
READ_SIZE = 64 * 1024


class Destination(NamedTuple):
    """A server and the rules that its address is checked by."""

    host: bytes
    port: int
    secure: bool
    allow_private: bool
    # Never read: it keeps a connection from being reused once the setting has changed.
    allow_insecure: bool


class Backend(ABC, Generic[Stream]):
    """One socket. Every wait is given `time_left()`, or a dripping server would never time out."""

    stream: Stream

    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self.process = os.getpid()
        self.is_open = self.we_hung_up = False

    def begin(self, deadline: float) -> None:
        self.deadline = deadline
        self.connect_by = min(deadline, monotonic() + options().CONNECT_TIMEOUT)
        self.sent = False

    def time_left(self, *, connecting: bool = False) -> float:
        self.check_not_hung_up()
        seconds = (self.connect_by if connecting else self.deadline) - monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds if connecting else min(seconds, options().READ_TIMEOUT)

    async def connect(self) -> None:
        addresses = await self.look_up()
        while not self.is_open:
            try:
                self.use(await self.dial(*self.next_attempt(addresses)))
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                if not addresses:
                    raise
        if self.destination.secure:
            # A certificate does not name a host's trailing dot.
            name = self.destination.host.decode().rstrip(".")
            self.use(await self.start_tls(name, self.time_left(connecting=True)))

    def resolve(self) -> list[str]:
        """Return the host's addresses, if every one of them may be reached."""
        destination = self.destination
        found = socket.getaddrinfo(destination.host, destination.port, type=socket.SOCK_STREAM)
        addresses = [ip_address(address[0]) for *_, address in found]
        for address in addresses:
            if why := refusal(
                address, secure=destination.secure, allow_private=destination.allow_private
            ):
                raise AiProviderUnavailableError(why, reason=ProviderFailure.ADDRESS_REFUSED)
        return [str(address) for address in addresses]

    def next_attempt(self, addresses: list[str]) -> tuple[str, int, float]:
        """Take an address and its share of the time: a silent one must leave some for the rest."""
        left = self.time_left(connecting=True)
        share = max(left / len(addresses), LEAST_SECONDS_PER_ADDRESS)
        return addresses.pop(0), self.destination.port, min(share, left)

    def received(self, data: bytes) -> bytes:
        self.check_not_hung_up()
        return data

    def check_not_hung_up(self) -> None:
        if self.we_hung_up:
            raise ConnectionAbortedError

    def hang_up(self) -> None:
        """End the connection now. Any thread may do so, and the garbage collector too."""
        self.we_hung_up = True
        if self.is_open and self.process == os.getpid():
            # Closing alone would neither wake a reader nor, after a fork, tell the server.
            # A copy is shut down, since uvloop's own sockets refuse to be.
            with suppress(OSError), socket.socket(fileno=socket.dup(self.socket.fileno())) as copy:
                copy.shutdown(socket.SHUT_RDWR)

    def use(self, stream: Stream) -> None:
        self.stream, self.socket, self.is_open = stream, stream.get_extra_info("socket"), True

    def is_readable(self) -> bool:
        """On an idle connection, this means that the server has hung up."""
        # If the loop has closed the socket on an error, uvloop knows nothing more of it.
        return self.socket.fileno() < 0 or bool(self.stream.get_extra_info("is_readable"))

    @abstractmethod
    async def look_up(self) -> list[str]: ...

    @abstractmethod
    async def dial(self, address: str, port: int, seconds: float) -> Stream: ...

    @abstractmethod
    async def start_tls(self, name: str, seconds: float) -> Stream: ...

    @abstractmethod
    async def write(self, data: bytes) -> None: ...

    @abstractmethod
    async def read(self) -> bytes: ...


class SyncBackend(Backend[httpcore.NetworkStream]):
    reading = False

    async def look_up(self) -> list[str]:
        return self.resolve()

    async def dial(self, address: str, port: int, seconds: float) -> httpcore.NetworkStream:
        return httpcore.SyncBackend().connect_tcp(address, port, seconds)

    async def start_tls(self, name: str, seconds: float) -> httpcore.NetworkStream:
        return self.stream.start_tls(tls_context(), name, seconds)

    async def write(self, data: bytes) -> None:
        # httpcore's own loop would give each piece the whole time again.
        unsent = memoryview(data)
        while unsent:
            self.socket.settimeout(self.time_left())
            self.sent = True
            try:
                unsent = unsent[self.socket.send(unsent) :]
            except (ConnectionError, ssl.SSLError) as error:
                raise httpcore.WriteError from error

    async def read(self) -> bytes:
        self.reading = True
        try:
            return self.received(self.stream.read(READ_SIZE, self.time_left()))
        finally:
            self.reading = False
            if self.we_hung_up:
                self.close()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.stream.close()

    def hang_up(self) -> None:
        super().hang_up()
        # A thread that is reading wakes, fails, and closes the stream itself.
        if not self.reading:
            self.close()


class AsyncBackend(Backend[httpcore.AsyncNetworkStream]):
    lifetime: AsyncIterator[None] | None = None
    early_read: asyncio.Task[bytes] | None = None

    async def look_up(self) -> list[str]:
        async with asyncio.timeout(self.time_left(connecting=True)):
            return await asyncio.to_thread(self.resolve)

    async def dial(self, address: str, port: int, seconds: float) -> httpcore.AsyncNetworkStream:
        stream = await httpcore.AnyIOBackend().connect_tcp(address, port, seconds)
        self.lifetime = self.live()
        await anext(self.lifetime)
        return stream

    async def live(self) -> AsyncIterator[None]:
        """Only its own loop can close a stream, and a loop closes its async generators: when it
        ends, and when any thread drops one."""
        try:
            yield
        finally:
            super().hang_up()
            if self.early_read:
                self.early_read.cancel()
            self.is_open = False
            await self.stream.aclose()

    async def start_tls(self, name: str, seconds: float) -> httpcore.AsyncNetworkStream:
        return await self.stream.start_tls(tls_context(), name, seconds)

    async def write(self, data: bytes) -> None:
        seconds, self.sent = self.time_left(), True
        if len(data) > WRITE_SIZE:
            # A server may refuse a long request midway, and once a write has failed, asyncio
            # throws away what was not read.
            self.early_read = asyncio.create_task(self.stream.read(READ_SIZE))
            await asyncio.sleep(0)
        await self.stream.write(data, seconds)

    async def read(self) -> bytes:
        seconds = self.time_left()
        if early_read := self.early_read:
            self.early_read = None
            async with asyncio.timeout(seconds):
                return self.received(await early_read)
        return self.received(await self.stream.read(READ_SIZE, seconds))

    def hang_up(self) -> None:
        super().hang_up()
        self.lifetime = None


@cache
def tls_context() -> ssl.SSLContext:
    """Trusts SSL_CERT_FILE or SSL_CERT_DIR if one is set, and otherwise the usual authorities."""
    try:
        context = httpx.create_ssl_context()
    except OSError:
        raise AiProviderUnavailableError(
            gettext_noop("The trusted certificates cannot be read. Check SSL_CERT_FILE."),
            reason=ProviderFailure.CONNECTION_FAILED,
        ) from None
    context.set_alpn_protocols(["http/1.1"])
    return context
