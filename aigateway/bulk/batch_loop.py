"""The work on a run while its lease is held. The shop's own code runs in the caller's thread."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace

from django.db.models import Model
from django.utils.translation import gettext

from aigateway.bulk import store
from aigateway.bulk.jobs import BulkJob
from aigateway.bulk.lease import Lease
from aigateway.bulk.sending import ItemCall, Next, Sender
from aigateway.calls.ceiling import CostCeiling
from aigateway.exceptions import AiCostCeilingError, AiError
from aigateway.ledger import database
from aigateway.ledger.entries import storable
from aigateway.models import AiBulkItem, AiBulkRun, AiProposal, ItemStatus, RunStatus
from aigateway.services import explainer
from aigateway.tools import Change, ToolChannel, ToolContext
from aigateway.tools.approvals import proposals
from aigateway.values import AiActor

logger = logging.getLogger("aigateway")

# Items are claimed and written down in batches, this often while answers come and while none does.
BUSY_SECONDS = 0.1
IDLE_SECONDS = 0.5
MAX_TRIES = 3
MAX_FAILURES_IN_A_ROW = 20


class BatchLoop:
    def __init__(self, job: BulkJob, run: AiBulkRun, lease: Lease) -> None:
        self.job, self.run, self.lease = job, run, lease
        self.ceiling = CostCeiling(max(run.ceiling - run.spent, 0), run.currency)
        self.sender = Sender(run.concurrency, self.ceiling, lease)
        self.actor = AiActor.admin(run.created_by_id) if run.created_by_id else None
        self.context = ToolContext(
            usage=job.usage,
            correlation_id=run.correlation_id,
            channel=ToolChannel.ADMIN if run.created_by_id else ToolChannel.CONSOLE,
        )
        # An item is claimed, then sent; its answer is queued; and its ending is written down.
        self.claimed: deque[tuple[AiBulkItem, Model | None]] = deque()
        self.sent = 0
        self.unqueued: list[tuple[AiBulkItem, AiProposal]] = []
        self.unwritten: list[AiBulkItem] = []
        # The items that count towards a sample.
        self.tried = 0
        self.retries: Counter[int] = Counter()
        self.failures_in_a_row = 0
        self.pause_reason = ""

    def work(self, until: float, watch: Callable[[], object]) -> None:
        try:
            self.write_and_claim()
            while self.claimed or self.sent:
                self.advance()
                watch()
                # Not during a setback: the next loop would not know to wait.
                if time.monotonic() > until and not self.sender.pace.setbacks:
                    self.sender.pace.halt()
                self.write_and_claim()
        except BaseException:
            # What is paid for is kept.
            self.sender.close()
            self.take_answers()
            self.write_and_claim()
            raise
        finally:
            self.sender.close()

    def advance(self) -> None:
        began = time.monotonic()
        while self.claimed or self.sent:
            until = began + (BUSY_SECONDS if self.unwritten else IDLE_SECONDS)
            self.take_answers(wait=0 if self.claimed else until - time.monotonic())
            # Not for long: until an answer is in the queue, a kill would lose it.
            sending_until = time.monotonic() + BUSY_SECONDS
            while self.claimed and time.monotonic() < sending_until:
                self.send(*self.claimed.popleft())
            if time.monotonic() >= until:
                return

    def take_answers(self, wait: float = 0) -> None:
        """All that have come share one commit, so the slower the database, the fewer it makes."""
        for attempt in self.sender.take_ended(wait):
            self.collect(attempt)
        if self.unqueued:
            store.queue([proposal for _, proposal in self.unqueued])
            for item, _ in self.unqueued:
                self.end(item, ItemStatus.DONE)
            self.unqueued.clear()

    def send(self, item: AiBulkItem, row: Model | None) -> None:
        if row is None:
            self.end(item, ItemStatus.SKIPPED, gettext("It was deleted, or no longer needs this."))
            return
        if self.sender.pace.halted:
            self.end(item, ItemStatus.WAITING)
            return
        try:
            item.label = storable(str(row))[:255]
            before, request = self.job.current(row), self.job.request_for(row)
        except Exception as error:
            self.end(item, ItemStatus.FAILED, self.explain(error, item))
            self.tried += 1
            return
        request = replace(request, actor=self.actor, correlation_id=self.run.correlation_id)
        self.sent += 1
        self.sender.send(ItemCall(item, row, before, request))

    def collect(self, attempt: ItemCall) -> None:
        self.sent -= 1
        item, error = attempt.item, attempt.error
        tries = self.retries.pop(item.pk, 0) + (attempt.next == Next.RETRY)
        if error is None and attempt.response:
            self.keep(attempt)
        elif error and (attempt.next == Next.FAIL or tries >= MAX_TRIES):
            self.fail(item, error)
        else:
            if tries:
                self.retries[item.pk] = tries
            if error and attempt.next == Next.PAUSE:
                self.pause(self.explain(error, item))
            self.end(item, ItemStatus.WAITING)

    def keep(self, attempt: ItemCall) -> None:
        item, response = attempt.item, attempt.response
        assert response
        try:
            after = self.job.proposed(attempt.row, response)
        except Exception as error:
            self.fail(item, error)
            return
        self.tried += 1
        self.failures_in_a_row = 0
        if all(attempt.before.get(name, ...) == value for name, value in after.items()):
            self.end(item, ItemStatus.SKIPPED, gettext("The answer changes nothing."))
            return
        summary = gettext("%(job)s: %(item)s") % {"job": self.job.title, "item": item.label}
        change = Change(attempt.row, summary, self.job.replaced(attempt.before, after), after)
        proposal = proposals.draft(
            self.job, change, self.context, None, key=item.key, provenance=response.provenance
        )
        self.unqueued.append((item, proposal))

    def fail(self, item: AiBulkItem, error: Exception) -> None:
        self.end(item, ItemStatus.FAILED, self.explain(error, item))
        self.tried += 1
        self.failures_in_a_row += 1
        if self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            message = gettext("%(count)s calls in a row have failed. The last: %(reason)s")
            self.pause(message % {"count": MAX_FAILURES_IN_A_ROW, "reason": item.reason})

    def end(self, item: AiBulkItem, status: ItemStatus, reason: str = "") -> None:
        item.status, item.reason = status, storable(reason)
        self.unwritten.append(item)

    def pause(self, reason: str) -> None:
        self.pause_reason = self.pause_reason or reason
        self.sender.pace.halt()

    def explain(self, error: Exception, item: AiBulkItem) -> str:
        if isinstance(error, AiCostCeilingError):
            return gettext("The next item could cross the spending ceiling. Raise it to go on.")
        if not isinstance(error, AiError):
            logger.error("The job %r failed on %r.", self.job.name, item.object_id, exc_info=error)
        return explainer.explain(error)

    def write_and_claim(self) -> None:
        items = self.write_down(claiming=self.room())
        self.unwritten.clear()
        if items:
            ids = [item.object_id for item in items]
            rows = database.retried(self.job.load)(ids, self.run.created_by_id)
            self.claimed.extend((item, rows.get(item.object_id)) for item in items)

    def room(self) -> int:
        """Twice as many items as calls are kept ready, so that no call waits for a query."""
        wanted = self.run.sample - self.tried if self.run.sample else 2 * self.run.concurrency
        return 0 if self.sender.pace.halted else max(wanted - self.sent - len(self.claimed), 0)

    @database.retried
    def write_down(self, claiming: int) -> list[AiBulkItem]:
        with store.locked(self.run) as now:
            if now.worker == self.lease.token:
                store.row_of(now).update(spent=self.run.spent + self.ceiling.cost)
                store.write_endings(self.unwritten)
                if now.status == RunStatus.RUNNING:
                    return store.claim(now, claiming)
        self.sender.pace.halt()
        return []
