"""The body of a streamed response under ASGI, which is closed however its request ends."""

import asyncio
from typing import Any

from asgiref.sync import SyncToAsync, async_to_sync
from django.core.signals import request_finished
from django.dispatch import receiver

from aigateway.calls.streams import AsyncStream

# Django never closes a response whose visitor left while the middleware had it.
unsent: dict[object, "AsyncBody"] = {}


def this_request() -> object:
    """`request_finished` names no request, but Django gives each one a context of its own."""
    return SyncToAsync.thread_sensitive_context.get(None)


class AsyncBody(AsyncStream[str]):
    request: object = None
    closing: asyncio.Task[None] | None = None

    def begin(self) -> None:
        """Wait, in the view's thread, for the first chunk."""
        async_to_sync(self.__anext__)()
        if request := this_request():
            self.request = request
            unsent[request] = self

    async def __anext__(self) -> str:
        if self.request:
            unsent.pop(self.request, None)
            self.request = None
        return await super().__anext__()

    def close(self) -> None:  # type: ignore[override]
        """Django calls this from a thread, and its test client from the event loop."""
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            loop = None
        if loop:
            self.closing = loop.create_task(self.aclose())
        else:
            async_to_sync(self.aclose)()


@receiver(request_finished)
def close_unsent(**kwargs: Any) -> None:
    if (request := this_request()) and (body := unsent.pop(request, None)):
        body.close()
