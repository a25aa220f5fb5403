"""The queries that runs and their workers share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext

from aigateway.ledger import database, locks
from aigateway.ledger.upkeep import BATCH
from aigateway.models import (
    AiBulkItem,
    AiBulkRun,
    AiProposal,
    ItemStatus,
    ProposalStatus,
    RunStatus,
    database_alias,
)
from aigateway.tools.approvals.proposals import all_proposals

# A worker that has been silent for this long is taken for dead.
LEASE_SECONDS = 20
# The items that a run has yet to end.
LEFT = (ItemStatus.WAITING, ItemStatus.CLAIMED)


def has_worker(run: AiBulkRun) -> bool:
    return run.leased is not None and time.time() - run.seen_at < LEASE_SECONDS


def all_runs() -> QuerySet[AiBulkRun]:
    return AiBulkRun.objects.using(database_alias()).all()


def all_items() -> QuerySet[AiBulkItem]:
    return AiBulkItem.objects.using(database_alias()).all()


def row_of(run: AiBulkRun) -> QuerySet[AiBulkRun]:
    return all_runs().filter(pk=run.pk)


def items_of(run: AiBulkRun, status: ItemStatus | None = None) -> QuerySet[AiBulkItem]:
    items = run.items.using(database_alias()).order_by("pk")
    return items.filter(status=status) if status else items


def proposals_of(run: AiBulkRun) -> QuerySet[AiProposal]:
    return all_proposals().filter(correlation_id=run.correlation_id)


@contextmanager
def in_turn() -> Iterator[None]:
    """Queue with the ledger's threads, which SQLite would otherwise have poll for its lock."""
    db = database.connection()
    if database.in_transaction(db):
        yield
        return
    with locks.writing(), locks.writers_queue(db):
        yield


@contextmanager
def locked(run: AiBulkRun) -> Iterator[AiBulkRun]:
    """A transaction in which nobody else changes the run. Yields the run as it is now."""
    with in_turn(), transaction.atomic(database_alias()):
        # A write: SQLite has no row locks, and cannot wait to turn a read into a write.
        row_of(run).update(status=F("status"))
        yield row_of(run).get()


def halt(run: AiBulkRun, status: RunStatus, reason: str = "") -> None:
    """End an active run. A sample leaves a draft, since nobody has asked for the rest yet."""
    active = row_of(run).filter(status__in=AiBulkRun.ACTIVE)
    active.filter(sample=0).update(status=status, reason=reason)
    active.update(status=RunStatus.DRAFT, reason=reason, sample=0)


def claim(run: AiBulkRun, count: int) -> list[AiBulkItem]:
    items = list(items_of(run, ItemStatus.WAITING)[:count])
    all_items().filter(pk__in=[item.pk for item in items]).update(status=ItemStatus.CLAIMED)
    return items


@database.retried
def queue(proposals: list[AiProposal]) -> None:
    """Like `submit()`, it leaves alone a proposal whose key is there already."""
    with in_turn():
        all_proposals().bulk_create(proposals, ignore_conflicts=True)


def write_endings(items: list[AiBulkItem]) -> None:
    for status in (ItemStatus.DONE, ItemStatus.WAITING):
        if keys := [item.pk for item in items if item.status == status]:
            all_items().filter(pk__in=keys).update(status=status)
    all_items().bulk_update([item for item in items if item.reason], ["status", "reason", "label"])


def skip_answered(run: AiBulkRun) -> None:
    """Skip what waits for approval, and what was approved since this run was drawn up."""
    applied = Q(status=ProposalStatus.APPLIED, decided_at__gte=run.created_at)
    still_open = Q(status__in=[ProposalStatus.PENDING, ProposalStatus.APPLYING])
    answered = all_proposals().filter(applied | still_open, action=run.job)
    targets = set(answered.values_list("target_id", flat=True))
    if not targets:
        return
    # Compared here: PostgreSQL, which has no statistics on a new run's items, would read all of
    # the proposals again for each.
    waiting = items_of(run, ItemStatus.WAITING).values_list("pk", "object_id")
    skipped = [pk for pk, object_id in waiting.iterator(BATCH) if object_id in targets]
    reason = gettext("Another run has already answered it.")
    items = AiBulkItem.objects.using(database_alias())
    for start in range(0, len(skipped), BATCH):
        batch = items.filter(pk__in=skipped[start : start + BATCH])
        batch.update(status=ItemStatus.SKIPPED, reason=reason)
