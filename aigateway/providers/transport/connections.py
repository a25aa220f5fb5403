"""HTTP/1.1 connections, and a stack of the idle ones.

httpcore's own connections hand over a stream one HTTP chunk at a time, however many have arrived.
Its pools look at every connection for each request, under a lock that a finalizer or a fork could
find taken.
"""

import os
import weakref
from asyncio import AbstractEventLoop
from collections import deque
from contextlib import suppress
from time import monotonic

import httpcore

from aigateway.providers.transport.backends import AsyncBackend, Destination, SyncBackend
from aigateway.providers.transport.failures import NotHttp
from aigateway.providers.transport.incoming import Incoming

# Many servers hang up after five idle seconds, and a request sent just then would be lost.
IDLE_SECONDS = 4
MAX_IDLE_PER_DESTINATION = 100


class Connection:
    """For sync and async callers. It is hung up at the latest when this object is dropped."""

    response: Incoming

    def __init__(self, destination: Destination, loop: AbstractEventLoop | None) -> None:
        self.backend = AsyncBackend(destination) if loop else SyncBackend(destination)
        self.loop = loop
        self.idle_since = 0.0
        self.write_failed = False
        self.hang_up = weakref.finalize(self, self.backend.hang_up)

    async def request(self, message: bytes) -> Incoming:
        """Return once the response's headers have come."""
        if not self.backend.is_open:
            await self.backend.connect()
        self.response = Incoming()
        try:
            await self.backend.write(message)
        except httpcore.WriteError:
            # A server that refuses a request midway may have said why.
            self.write_failed = True
        while not self.response.status:
            await self.receive()
        return self.response

    async def read(self) -> bytes:
        """Return as much of the body as has arrived, or b"" at its end."""
        while not (self.response.pieces or self.response.is_whole):
            await self.receive()
        return self.response.take_body()

    async def receive(self) -> None:
        if self.response.is_broken:
            raise NotHttp
        self.response.feed(await self.backend.read())

    def is_stale(self) -> bool:
        return not self.backend.is_open or monotonic() - self.idle_since >= IDLE_SECONDS

    def is_reusable(self) -> bool:
        return self.response.keeps_alive and not (self.response.is_broken or self.write_failed)


# No lock: each operation on a dict or a deque is atomic, and a connection lost in a race is closed.
idle: dict[tuple[Destination, AbstractEventLoop | None], deque[Connection]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=idle.clear)


def acquire(destination: Destination, loop: AbstractEventLoop | None) -> Connection:
    """Return a connection that was opened under the same rules and loop, or else a new one."""
    with suppress(LookupError):
        while True:
            connection = idle[destination, loop].pop()
            if not (connection.is_stale() or connection.backend.is_readable()):
                return connection
    return Connection(destination, loop)


def release(connection: Connection) -> None:
    """Keep `connection` if the server lets us, and drop those that are of no more use."""
    if connection.is_reusable():
        connection.idle_since = monotonic()
        key = connection.backend.destination, connection.loop
        idle.setdefault(key, deque(maxlen=MAX_IDLE_PER_DESTINATION)).append(connection)
    else:
        connection.hang_up()
    for key, stack in idle.copy().items():
        try:
            while stack[0].is_stale():
                stack.popleft()
        except IndexError:
            idle.pop(key, None)
