"""Sends requests to providers through httpx. It neither retries nor follows redirects.

A deadline is a `time.monotonic()` value. Every failure on the wire is raised as an
`AiProviderUnavailableError` that holds no key.

Most of the package's modules import httpx, which is slow to load, so the first call imports them.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from aigateway.exceptions import AiProviderUnavailableError
from aigateway.providers.base import WireRequest
from aigateway.providers.http.coroutines import finish as finish
from aigateway.providers.http.delivery import Delivery as Delivery

if TYPE_CHECKING:
    import httpx

    from aigateway.providers.http.round_trip import RoundTrip

    Handler = Callable[[WireRequest], httpx.Response | None]

# How long the end of a body may take to follow the end of its answer.
RELEASE_SECONDS = 0.05
# How long reading what has arrived may take, in all and for each read.
CATCH_UP_SECONDS = 0.25
CATCH_UP_READ_SECONDS = 0.001

_handlers: list[Handler] = []


class AsyncReply:
    """A response whose status and headers have come."""

    def __init__(self, trip: RoundTrip) -> None:
        self.status = trip.response.status_code
        self.headers = trip.response.headers
        # False for an answer that a test wrote.
        self.from_network = trip.from_network
        self._trip = trip

    async def read(self) -> bytes:
        """Return the next bytes as they arrive, and b"" at the end. A failure closes the reply."""
        try:
            return await self._trip.read()
        except BaseException as error:
            failure = self._trip.explain(error)
        await self.close()
        raise failure

    def stop_waiting(self) -> None:
        """From now on, `read` returns what has already arrived, and then fails."""
        self._trip.wait_at_most(CATCH_UP_SECONDS, each_read=CATCH_UP_READ_SECONDS)

    async def release(self) -> None:
        """The answer is whole. Keep the connection for another call, if its body ends at once."""
        if self.from_network:
            self._trip.wait_at_most(RELEASE_SECONDS, each_read=RELEASE_SECONDS)
            with suppress(AiProviderUnavailableError):
                while await self.read():
                    pass
        await self.close()

    async def close(self) -> None:
        """Hang up, unless the body was read to its end. Any thread may do so, and none waits."""
        await self._trip.close()


class Reply:
    """`AsyncReply`, for sync code."""

    def __init__(self, reply: AsyncReply) -> None:
        self.status = reply.status
        self.headers = reply.headers
        self.from_network = reply.from_network
        self._reply = reply

    def read(self) -> bytes:
        return finish(self._reply.read())

    def stop_waiting(self) -> None:
        self._reply.stop_waiting()

    def release(self) -> None:
        finish(self._reply.release())

    def close(self) -> None:
        finish(self._reply.close())


def send(request: WireRequest, deadline: float, delivery: Delivery | None = None) -> Reply:
    return Reply(finish(_send(request, deadline, delivery or Delivery(), loop=None)))


async def asend(
    request: WireRequest, deadline: float, delivery: Delivery | None = None
) -> AsyncReply:
    return await _send(request, deadline, delivery or Delivery(), asyncio.get_running_loop())


@contextmanager
def intercept(handler: Handler) -> Iterator[None]:
    """Ask `handler` before the network, in every thread.

    It returns a response, or None to pass the request on: to the enclosing handler if there is
    one, and then to the network. httpx's transport errors, raised by the handler or by its
    response's stream, become the failures that they name.
    """
    _handlers.insert(0, handler)
    try:
        yield
    finally:
        _handlers.remove(handler)


async def _send(
    request: WireRequest,
    deadline: float,
    delivery: Delivery,
    loop: asyncio.AbstractEventLoop | None,
) -> AsyncReply:
    from aigateway.providers.http.exchange import Exchange

    exchange = Exchange(request, deadline, delivery, loop)
    for handler in _handlers.copy():
        if exchange.ask(handler):
            return AsyncReply(exchange.trip)
    try:
        await exchange.run()
        return AsyncReply(exchange.trip)
    except BaseException as error:
        failure = exchange.trip.explain(error)
    await exchange.trip.close()
    raise failure
