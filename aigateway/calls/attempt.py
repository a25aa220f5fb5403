"""One request to a provider, with its single retry."""

import random
import time
from collections.abc import Awaitable, Callable

from aigateway.calls.runtime import Reply, Runtime
from aigateway.conf import options
from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure
from aigateway.providers import errors, provider_messages
from aigateway.providers.base import WireRequest

MAX_ERROR_BYTES = 64 * 1024
# A kept-alive connection that the server had closed fails at once, before any work is done.
PROMPT_DROP_SECONDS = 1
NEVER_SENT = (ProviderFailure.ADDRESS_REFUSED, ProviderFailure.CONNECTION_FAILED)

# Reads a 200 as far as is needed to know that it holds an answer.
Begin = Callable[[Reply], Awaitable[None]]


class Attempt:
    """`billable` tells, at any moment, whether the provider may be charging for the request."""

    def __init__(self, runtime: Runtime, request: WireRequest, deadline: float) -> None:
        self.runtime = runtime
        self.request = request
        self.deadline = deadline
        self.reply: Reply | None = None
        self.billable = False
        self.status: int | None = None
        self.request_id: str | None = None

    async def open(self, begin: Begin) -> None:
        """Return once the provider has begun a successful answer."""
        try:
            await self.try_once(begin)
        except AiProviderUnavailableError as failure:
            wait = (
                random.uniform(0.05, 0.25) if failure.retry_after is None else failure.retry_after
            )
            patience = min(options().MAX_RETRY_WAIT, self.deadline - time.monotonic())
            if self.billable or not failure.retryable or wait > patience:
                raise
        else:
            return
        await self.runtime.sleep(wait)
        await self.try_once(begin)

    async def try_once(self, begin: Begin) -> None:
        try:
            await begin(await self.send())
        except AiProviderUnavailableError as failure:
            self.disclose(failure)
            if failure.inside_success:
                self.billable = False
                await self.close()
            raise

    def disclose(self, failure: AiProviderUnavailableError) -> None:
        provider_messages.disclose(failure, self.request.endpoint.api_key)

    async def send(self) -> Reply:
        self.billable, self.status, started = True, None, time.monotonic()
        try:
            self.reply = reply = await self.runtime.send(
                self.request, self.deadline, self.not_billable
            )
        except AiProviderUnavailableError as failure:
            dropped = failure.reason == ProviderFailure.CONNECTION_LOST
            promptly = time.monotonic() - started < PROMPT_DROP_SECONDS
            self.billable = not (failure.reason in NEVER_SENT or (dropped and promptly))
            raise
        self.status, self.request_id = reply.status, errors.request_id_in(reply.headers)
        if 200 <= reply.status < 300:
            return reply
        self.billable = False
        raise errors.error_for(reply.status, reply.headers, await self.error_body())

    def not_billable(self) -> None:
        self.billable = False

    async def error_body(self) -> bytes:
        body = b""
        try:
            while len(body) < MAX_ERROR_BYTES and (chunk := await self.read()):
                body += chunk
        except AiProviderUnavailableError:
            pass  # The status says enough.
        finally:
            await self.close()
        return body

    async def read(self) -> bytes:
        """The next piece of the body, or nothing at its end."""
        return await self.runtime.read(self.reply)

    async def whole_body(self) -> bytes:
        body = bytearray()

        async def read_all(reply: Reply) -> None:
            while chunk := await self.read():
                body.extend(chunk)
            # Vectors are too long to be decoded twice, and no error is that long.
            if failure := errors.error_in_place_of(bytes(body[:MAX_ERROR_BYTES])):
                body.clear()
                raise failure

        try:
            await self.open(read_all)
            return bytes(body)
        finally:
            await self.close()

    async def close(self) -> None:
        reply, self.reply = self.reply, None
        if reply:
            await self.runtime.close(reply)
