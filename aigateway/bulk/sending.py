"""Makes a run's calls, each in a thread, and tells what each ending means for the run."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from django.db import Error, connections
from django.db.models import Model

from aigateway.bulk import receipts
from aigateway.bulk.case_call import CaseCall
from aigateway.bulk.jobs import BulkJob
from aigateway.bulk.lease import Lease
from aigateway.bulk.pace import Pace, Permit
from aigateway.calls import outcomes
from aigateway.calls.answer_body import AnswerBody
from aigateway.calls.call import Call
from aigateway.calls.ceiling import CostCeiling
from aigateway.calls.replays import Candidate, CandidateGoneError
from aigateway.calls.runtime import SYNC, Sync, finish
from aigateway.exceptions import (
    AiBudgetExceededError,
    AiCostCeilingError,
    AiGuardrailBlockedError,
    AiProviderUnavailableError,
    AiRateLimitExceededError,
    InvalidAiArgumentError,
    ProviderFailure,
)
from aigateway.ledger import database
from aigateway.models import AiBulkItem
from aigateway.providers.base import Answer
from aigateway.tools.approvals.sources import Source
from aigateway.values import AiRequest, AiResponse

logger = logging.getLogger("aigateway")

T = TypeVar("T")

MAX_BACKOFFS = 10
MAX_WAIT_SECONDS = 300
HITS_EVERY_ITEM = (
    ProviderFailure.ADDRESS_REFUSED,
    ProviderFailure.CONNECTION_FAILED,
    ProviderFailure.KEY_REJECTED,
    ProviderFailure.MODEL_NOT_FOUND,
    ProviderFailure.PRICE_EXCEEDED,
    ProviderFailure.QUOTA_SPENT,
    ProviderFailure.RATE_LIMITED,
)


def hits_every_item(error: AiProviderUnavailableError) -> bool:
    came_from_server = bool(error.status_code or error.inside_success)
    is_web_page = error.reason == ProviderFailure.MALFORMED_ANSWER and came_from_server
    return is_web_page or error.reason in HITS_EVERY_ITEM


class Next(Enum):
    """What to do with an item once its call has ended."""

    KEEP = auto()
    FAIL = auto()
    # Unpaid, but the item may be the cause: it is tried again only a few times.
    RETRY = auto()
    WAIT = auto()
    PAUSE = auto()


@dataclass
class ItemCall:
    job: BulkJob
    item: AiBulkItem
    row: Model
    before: dict[str, Any]
    request: AiRequest
    source: Source
    candidate: Candidate | None = None
    next: Next = Next.WAIT
    response: AiResponse | None = None
    error: Exception | None = None

    @property
    def fingerprint(self) -> str:
        return receipts.fingerprint(self.source, self.before)


class Pooled(Sync):
    """A hundred calls at once share the ledger's few connections."""

    async def ledger(self, job: Callable[[], T]) -> T:
        return database.workers.submit(job).result()


class PacedCall(Call):
    item_call: ItemCall
    on_answer: Callable[[], None]

    async def connect(self) -> AnswerBody:
        await self.runtime.ledger(partial(receipts.note_sent, self.item_call.item))
        return await super().connect()

    async def check_answer(self, answer: Answer) -> tuple[Answer, object]:
        self.on_answer()
        answer, data = await super().check_answer(answer)
        assert self.attempt
        response = outcomes.response_of(self.admission, self.plan, self.attempt, answer, data)
        item = self.item_call.item
        save = partial(receipts.save, item, self.item_call.fingerprint, response)
        try:
            await self.runtime.ledger(save)
        except Error:
            # The answer is paid for, and is lost only if the process is killed as well.
            logger.exception("The answer for the bulk item %s was not saved.", item.pk)
        return answer, data


class PacedCaseCall(PacedCall, CaseCall):
    pass


def is_model_gone(error: Exception) -> bool:
    if isinstance(error, AiProviderUnavailableError):
        return error.reason == ProviderFailure.MODEL_NOT_FOUND
    return isinstance(error, CandidateGoneError)


class Sender:
    """Each attempt that `send()` is given comes back from `take_ended()`."""

    def __init__(self, concurrency: int, ceiling: CostCeiling, lease: Lease) -> None:
        self.pace = Pace(concurrency)
        self.ceiling = ceiling
        self.lease = lease
        # What last made the run slow down.
        self.last_failure: Exception | None = None
        self.waiting: deque[ItemCall] = deque()
        self.ended: SimpleQueue[ItemCall] = SimpleQueue()
        # The spare threads ask while others settle.
        self.threads = ThreadPoolExecutor(concurrency + concurrency // 4, "aigateway-bulk")
        # In a test case, no other connection sees the settings.
        self.inline = database.must_join()

    def send(self, attempt: ItemCall) -> None:
        self.waiting.append(attempt)
        if self.inline:
            self.attempt_next()
        else:
            self.threads.submit(self.attempt_next)

    def take_ended(self, wait: float) -> list[ItemCall]:
        """Waits for the first one only."""
        attempts: list[ItemCall] = []
        with suppress(Empty):
            while True:
                attempts.append(self.ended.get(timeout=0 if attempts else max(wait, 0)))
        return attempts

    def close(self) -> None:
        """Wait for the calls under way, and make no other."""
        self.pace.halt()
        self.threads.shutdown()

    def attempt_next(self) -> None:
        # The turn first, so that items keep their order whichever thread gets it.
        turn = self.pace.enter()
        attempt = self.waiting.popleft()
        try:
            if turn:
                self.call(attempt, turn)
        finally:
            self.ended.put(attempt)
            if not self.inline:
                # A shop's guardrail or signal receiver may have opened one.
                connections.close_all()

    def call(self, attempt: ItemCall, turn: Permit) -> None:
        runtime = SYNC if self.inline else Pooled()
        kind = PacedCaseCall if attempt.candidate else PacedCall
        call = kind(attempt.request, runtime, http_request=None, ceiling=self.ceiling)
        if attempt.candidate and isinstance(call, CaseCall):
            call.candidate = attempt.candidate
        call.item_call = attempt
        call.on_answer = partial(self.pace.answered, turn)
        try:
            if self.inline or self.lease.is_safe():
                attempt.response = finish(call.response())
                attempt.next = Next.KEEP
                self.pace.speed_up()
        except Exception as error:
            billed = bool(call.attempt and call.attempt.billable)
            if isinstance(error, AiProviderUnavailableError | AiRateLimitExceededError):
                self.last_failure = error
            attempt.error = error
            attempt.next = self.after(error, turn, billed)
            if attempt.candidate and is_model_gone(error):
                # A retired model must not hold up the search for its successor.
                attempt.next = Next.FAIL
            if attempt.next == Next.PAUSE:
                self.pace.halt()
        finally:
            self.pace.leave(turn)

    def after(self, error: Exception, turn: Permit, billed: bool) -> Next:
        match error:
            case AiBudgetExceededError() | AiCostCeilingError():
                return self.make_room(turn)
            # Such as a paid check, which needs room of its own.
            case AiGuardrailBlockedError() if error.verdict.reason == "unavailable" and not billed:
                return self.make_room(turn)
            case AiRateLimitExceededError():
                return self.back_off(turn, error.retry_after, Next.WAIT)
            case AiProviderUnavailableError() if hits_every_item(error):
                if not error.retryable:
                    return Next.PAUSE
                return self.back_off(turn, error.retry_after, Next.FAIL if billed else Next.WAIT)
            case AiProviderUnavailableError(retryable=True):
                return self.back_off(turn, error.retry_after, Next.FAIL if billed else Next.RETRY)
            case AiProviderUnavailableError() | AiGuardrailBlockedError():
                return Next.FAIL
            case InvalidAiArgumentError(field="images" | "documents"):
                return Next.FAIL
        return Next.FAIL if billed else Next.PAUSE

    def make_room(self, turn: Permit) -> Next:
        """The other calls hold more than they will cost, so only a call on its own can tell."""
        if turn.alone:
            return Next.PAUSE
        self.pace.slow_down(turn, 0)
        return Next.WAIT

    def back_off(self, turn: Permit, wait: float | None, then: Next) -> Next:
        if self.pace.backoffs >= MAX_BACKOFFS or (wait or 0) > MAX_WAIT_SECONDS:
            # An item that was paid for is not asked again unless a person says so.
            return then if then == Next.FAIL else Next.PAUSE
        self.pace.slow_down(turn, wait)
        return then
