"""Flags that every process sees, and that clear themselves after a while.

They live in the counters' table, so that the shop needs no shared cache.
"""

import math
import time

from django.db.models import QuerySet

from aigateway.ledger import database, journal
from aigateway.models import AiCounter, database_alias


class Flag:
    """One kind of flag, such as `Flag("paused")`, which is set separately for each key.

    Each method queries the database, so the path of a call uses them through `Runtime.ledger()`.
    """

    def __init__(self, kind: str) -> None:
        self.prefix = f"{kind}:"

    @database.retried
    def set(self, key: str, seconds: float) -> None:
        """Set the flag for `seconds` from now, whether or not it is set already."""
        with journal.recording(database.connection()):
            self.row(key, create=True).update(expires=math.ceil(time.time() + seconds))

    @database.retried
    def acquire(self, key: str, seconds: float) -> bool:
        """Set the flag unless it is set. Of all the processes that try at once, one gets True."""
        if self.is_set(key):
            return False
        now = time.time()
        with journal.recording(database.connection()):
            expired = self.row(key, create=True).filter(expires__lte=now)
            return expired.update(expires=math.ceil(now + seconds)) == 1

    @database.retried
    def clear(self, key: str) -> None:
        with journal.recording(database.connection()):
            self.row(key).delete()

    def is_set(self, key: str) -> bool:
        return self.seconds_left(key) > 0

    @database.retried
    def seconds_left(self, key: str) -> float:
        """Zero if the flag is not set."""
        expires = self.row(key).values_list("expires", flat=True).first() or 0
        return max(expires - time.time(), 0)

    @database.retried
    def keys(self) -> list[str]:
        """The keys for which the flag is set, in order."""
        rows = counters().filter(name__startswith=self.prefix, expires__gt=time.time())
        names = rows.values_list("name", flat=True)
        return sorted(name.removeprefix(self.prefix) for name in names)

    def row(self, key: str, *, create: bool = False) -> QuerySet[AiCounter]:
        name = self.prefix + key
        if create:
            expired = AiCounter(name=name, used=0, held=0, expires=int(time.time()) - 1)
            counters().bulk_create([expired], ignore_conflicts=True)
        return counters().filter(name=name)


def counters() -> QuerySet[AiCounter]:
    return AiCounter.objects.using(database_alias()).all()
