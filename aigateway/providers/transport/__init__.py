"""Moves bytes to and from providers. It neither retries nor follows redirects.

A deadline is a `time.monotonic()` value. Every failure is an `AiProviderUnavailableError`; nothing
was sent if its reason is `ADDRESS_REFUSED` or `CONNECTION_FAILED`.

The package's other modules import the HTTP libraries, so they are loaded by the first call.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from django.utils.translation import gettext_noop

from aigateway.conf import options
from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure
from aigateway.providers.base import WireRequest

if TYPE_CHECKING:
    from aigateway.providers.transport.round_trip import RoundTrip
    from aigateway.providers.transport.scripted import Handler, ScriptedRoundTrip

T = TypeVar("T")
Callback = Callable[[], None] | None

_handlers: list[Handler] = []


class AsyncReply:
    """A response whose status and headers have come."""

    def __init__(self, trip: RoundTrip | ScriptedRoundTrip) -> None:
        self.status = trip.status
        self.headers = trip.headers
        self._trip = trip
        self._room = options().MAX_ANSWER_BYTES
        self._closed = self._ended = False

    async def read(self) -> bytes:
        """Return the next bytes as they arrive, and b"" at the end. A failure closes the reply."""
        if self._ended:
            return b""
        try:
            if self._closed:
                raise ConnectionAbortedError
            chunk = await self._trip.read()
            self._ended = not chunk
            self._room -= len(chunk)
            if self._room < 0:
                raise AiProviderUnavailableError(
                    gettext_noop("The provider's answer is larger than MAX_ANSWER_BYTES allows."),
                    reason=ProviderFailure.ANSWER_TOO_LARGE,
                )
            return chunk
        except BaseException as error:
            chunk = b""  # An error report shows this frame, and a body can quote the key.
            failure = self._trip.explain(error)
        await self.close()
        raise failure

    async def close(self) -> None:
        """Hang up, unless the body was read to its end. This never suspends on the network."""
        self._closed = True
        with suppress(Exception):
            await self._trip.close()


class Reply:
    """`AsyncReply`, for sync code."""

    def __init__(self, reply: AsyncReply) -> None:
        self.status = reply.status
        self.headers = reply.headers
        self._reply = reply

    def read(self) -> bytes:
        return finish(self._reply.read())

    def close(self) -> None:
        finish(self._reply.close())


def send(request: WireRequest, deadline: float, if_unsent: Callback = None) -> Reply:
    """`if_unsent` is called when this fails or is interrupted before the request has left."""
    return Reply(finish(_send(request, deadline, if_unsent, loop=None)))


async def asend(request: WireRequest, deadline: float, if_unsent: Callback = None) -> AsyncReply:
    return await _send(request, deadline, if_unsent, asyncio.get_running_loop())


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


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that blocks and never suspends, so that sync and async calls share code."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("A sync call cannot wait for an event loop.")


async def _send(
    request: WireRequest,
    deadline: float,
    if_unsent: Callback,
    loop: asyncio.AbstractEventLoop | None,
) -> AsyncReply:
    from aigateway.providers.transport.round_trip import RoundTrip
    from aigateway.providers.transport.scripted import ask

    if scripted := ask(_handlers.copy(), request):
        return AsyncReply(scripted)
    trip = RoundTrip()
    try:
        await trip.start(request, deadline, loop)
        return AsyncReply(trip)
    except BaseException as error:
        failure = trip.explain(error)
    if if_unsent and not trip.sent:
        if_unsent()
    await trip.close()
    raise failure
