"""Gives connections back to Django's pool while a call waits for its provider.

An answer takes seconds, so a few waiting views would otherwise leave no connection for the rest
of the site. The next query takes one again by itself.
"""

import re
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.dispatch import receiver

from aigateway.ledger import database

# Statements whose effect stays with the server's session, which the caller may come back to.
SESSION_STATE = re.compile(
    r"advisory_lock|^\s*(SET\s+(?!LOCAL|TRANSACTION|CONSTRAINTS)|LISTEN|PREPARE|CREATE\s+TEMP)",
    re.IGNORECASE,
)

# Whether this process has taken a connection from a pool.
in_use = False


class SessionWatcher:
    """Tells whether a caller still needs the very connection that it has.

    It does while one of its cursors is open, as in a loop over `QuerySet.iterator()`, and once it
    has left state in the session, such as an advisory lock.
    """

    def __init__(self, db: BaseDatabaseWrapper) -> None:
        self.cursors: WeakSet[Any] = WeakSet()
        self.has_state = False
        # Django has no hook for a cursor that has not run anything yet.
        self.create_cursor = db.create_cursor
        db.create_cursor = self.create_and_watch_cursor  # type: ignore[method-assign]
        # First, because `execute_wrapper()` removes the last one when its block ends.
        db.execute_wrappers.insert(0, self)

    def create_and_watch_cursor(self, name: str | None = None) -> Any:
        cursor = self.create_cursor(name)
        self.cursors.add(cursor)
        return cursor

    def __call__(self, execute: Callable[..., Any], sql: object, *rest: Any) -> Any:
        if SESSION_STATE.search(str(sql)):
            self.has_state = True
        return execute(sql, *rest)

    def is_needed(self) -> bool:
        return self.has_state or any(not cursor.closed for cursor in self.cursors)


def watcher_of(db: BaseDatabaseWrapper) -> SessionWatcher | None:
    return next((each for each in db.execute_wrappers if isinstance(each, SessionWatcher)), None)


@receiver(connection_created)
def watch(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    global in_use
    if connection.vendor == "postgresql" and connection.settings_dict["OPTIONS"].get("pool"):
        in_use = True
        watcher = watcher_of(connection) or SessionWatcher(connection)
        watcher.has_state = False


def give_back() -> None:
    """Return this thread's pooled connections, except those that the caller still needs."""
    for db in connections.all(initialized_only=True):
        watcher = watcher_of(db)
        is_ours = db.connection is not None and db.connection not in database.inherited
        if watcher and is_ours and not database.in_transaction(db) and not watcher.is_needed():
            db.close()
