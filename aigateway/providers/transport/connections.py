"""HTTP/1.1 connections, and a stack of the idle ones.

h11 speaks the protocol without I/O, so one class serves sync and async callers. httpcore's own
connections hand over a stream one HTTP chunk at a time, however many have arrived. Its pools look
at every connection for each request, under a lock that a finalizer or a fork could find taken.
"""

import os
import weakref
from asyncio import AbstractEventLoop
from collections import deque
from contextlib import suppress
from time import monotonic

import h11
import httpcore

from aigateway.providers.transport.backends import AsyncBackend, Destination, SyncBackend

# Many servers hang up after five idle seconds, and a request sent just then would be lost.
IDLE_SECONDS = 4
MAX_IDLE_PER_DESTINATION = 100
MAX_HEAD_BYTES = 100 * 1024


class Connection:
    """It is hung up at the latest when this object is dropped."""

    def __init__(self, destination: Destination, loop: AbstractEventLoop | None) -> None:
        self.backend = AsyncBackend(destination) if loop else SyncBackend(destination)
        self.loop = loop
        self.http = h11.Connection(h11.CLIENT, MAX_HEAD_BYTES)
        self.idle_since = 0.0
        self.hang_up = weakref.finalize(self, self.backend.hang_up)

    async def request(self, head: h11.Request, body: bytes) -> h11.Response:
        if not self.backend.is_open:
            await self.backend.connect()
        events = head, h11.Data(body), h11.EndOfMessage()
        try:
            await self.backend.write(b"".join([self.http.send(event) or b"" for event in events]))
        except httpcore.WriteError:
            # A server that refuses a request midway may have said why.
            self.http.send_failed()
        while type(event := self.http.next_event()) is not h11.Response:
            if event is h11.NEED_DATA:
                self.http.receive_data(await self.backend.read())
        return event

    async def read(self) -> bytes:
        """Return as much of the body as has arrived, or b"" at its end."""
        pieces = []
        while self.http.their_state in (h11.SEND_BODY, h11.ERROR):
            try:
                while type(event := self.http.next_event()) is h11.Data:
                    pieces.append(event.data)
            except h11.RemoteProtocolError:
                if not pieces:  # Otherwise h11 raises it again, on the next read.
                    raise
            if pieces:
                break
            if event is h11.NEED_DATA:
                self.http.receive_data(await self.backend.read())
        return b"".join(pieces)

    def is_stale(self) -> bool:
        return not self.backend.is_open or monotonic() - self.idle_since >= IDLE_SECONDS

    def is_reusable(self) -> bool:
        # What follows an answer's end would be taken for the next one's.
        unread, _ = self.http.trailing_data
        return self.http.our_state is self.http.their_state is h11.DONE and not unread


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
        connection.http.start_next_cycle()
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
