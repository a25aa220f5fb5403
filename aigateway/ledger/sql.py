"""Runs the ledger's statements as one short transaction."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import date, datetime
from typing import Any
from uuid import UUID

from django.db import Error, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from aigateway.ledger import claims, counters, database, postgresql
from aigateway.ledger.claims import Claim
from aigateway.ledger.statements import Rows, Statement, to_json

BEGIN = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": "BEGIN ISOLATION LEVEL READ COMMITTED",
    "mysql": "BEGIN",
}
ALWAYS = Statement("true")
PLAIN = frozenset([int, str, bool, type(None)])


class NoMatch(Exception):
    """A statement matched no row, so nothing was written."""


def transact(
    db: BaseDatabaseWrapper, statements: Sequence[Statement], claim: Claim | None = None
) -> Rows:
    """Run all of `statements` or none, and return the last one's rows.

    Nothing is written if one of them matches no row, or if `claim.check(rows)` raises.
    """
    if database.in_transaction(db):
        with writing(), transaction.atomic(db.alias), db.cursor() as cursor:
            return run_each(cursor, statements, claim)
    with writing(), turn(db), db.cursor() as cursor:
        # With AUTOCOMMIT off, the connection that has just opened would not commit on its own.
        has_shortcut = db.vendor == "postgresql" and db.autocommit
        if has_shortcut and (rows := run_together(cursor, statements, claim)):
            return rows
        try:
            cursor.execute(BEGIN[db.vendor])
            rows = run_each(cursor, statements, claim)
            cursor.execute("COMMIT")
        except BaseException:
            with suppress(Error):
                cursor.execute("ROLLBACK")
            raise
        return rows


def run_each(cursor: CursorWrapper, statements: Sequence[Statement], claim: Claim | None) -> Rows:
    for sql, params in statements:
        cursor.execute(sql, adapt(cursor.db, params))
        rows = cursor.fetchall() if cursor.description else []
        if not rows and cursor.rowcount < 1:
            raise NoMatch
    if claim:
        claim.check(rows)
    return rows


def run_together(
    cursor: CursorWrapper, statements: Sequence[Statement], claim: Claim | None
) -> Rows:
    condition = claim.shortcut_condition() if claim else ALWAYS
    rows = postgresql.commit_at_once(cursor, statements, condition) if condition else []
    if rows and claim:
        claims.remember(counters.used(rows))
    return rows


def adapt(db: BaseDatabaseWrapper, values: Sequence[Any]) -> list[Any]:
    return [value if type(value) in PLAIN else adapt_value(db, value) for value in values]


def adapt_value(db: BaseDatabaseWrapper, value: Any) -> Any:
    match value:
        case str():
            return str(value)
        case UUID():
            return str(value) if db.features.has_native_uuid_field else value.hex
        case datetime():
            return db.ops.adapt_datetimefield_value(value)
        case date():
            return db.ops.adapt_datefield_value(value)
        case list():
            return to_json(value)
    return value


class Writers(threading.local):
    busy = False


writers = Writers()
sqlite_turn = threading.Lock()


@contextmanager
def writing() -> Iterator[None]:
    # The garbage collector may settle an abandoned stream at any moment, this one included.
    if writers.busy:
        raise transaction.TransactionManagementError("This thread is already writing the ledger.")
    writers.busy = True
    try:
        yield
    finally:
        writers.busy = False


def turn(db: BaseDatabaseWrapper) -> AbstractContextManager[object]:
    """Queue this process's threads for SQLite, which would have them poll for its lock."""
    return sqlite_turn if db.vendor == "sqlite" else nullcontext()


def renew_turn() -> None:
    global sqlite_turn
    sqlite_turn = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=renew_turn)
