"""All of the housekeeping at once. Calls do the urgent part by themselves, a batch at a time."""

from collections.abc import Callable, Mapping
from typing import Any

from django.db.models import QuerySet

from aigateway.calls import alert_mail, alerts, snapshots
from aigateway.conf import options
from aigateway.ledger import clock, database, upkeep
from aigateway.models import AiUsageLog

__all__ = ["register_purge"]

Purge = Callable[[], QuerySet[Any]]
Chore = Callable[[], Mapping[str, int]]

purges: dict[str, Purge] = {}
chores: list[Chore] = []


def register_purge(what: str, expired: Purge) -> None:
    """Have `purge()` delete the rows of `expired()`. Call it when the apps are loaded.

    `what` names them in the plural, such as "expired proposals".
    """
    purges[what] = expired


def register_chore(chore: Chore) -> Chore:
    """The same, for upkeep that is more than a deletion. `chore()` counts what it did delete."""
    chores.append(chore)
    return chore


def old_log_entries() -> QuerySet[AiUsageLog]:
    days = options().LOG_RETENTION_DAYS
    return upkeep.log_older_than(days) if days and days > 0 else AiUsageLog.objects.none()


register_purge("expired counters", upkeep.expired_counters)
register_purge("expired prompts", upkeep.expired_prompts)
register_purge("old log entries", old_log_entries)


def settle_overdue() -> int:
    """Settle, at their hold, the calls whose process died. Returns how many."""
    return sum(iter(lambda: database.run(upkeep.settle_overdue), 0))


def watch_retirements() -> None:
    """Alert for the models whose end is near, in case no call has done so."""
    alerts.watch_retirements(snapshots.current())


def send_alerts() -> int:
    """E-mail the alerts whose next attempt is due. Returns how many left."""
    return alert_mail.send_due()


def purge() -> dict[str, int]:
    """Delete what has expired. Returns how many rows of each kind."""
    deleted = {what: upkeep.delete_all(expired()) for what, expired in purges.items()}
    for chore in chores:
        deleted.update(chore())
    return deleted


def rebuild_counters() -> int:
    """Set this month's spend counters from the records. Returns how many were wrong."""
    return database.run(lambda: upkeep.rebuild_counters(clock.today()))
