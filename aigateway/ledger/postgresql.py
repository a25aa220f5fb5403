"""Sends PostgreSQL a whole transaction as one prepared statement.

Round trips and planning would otherwise take longer than the writes themselves.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from django.db import Error
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
# A plan that was made while the log was short would go on reading all of it as it grows.
BY_INDEX = "SET LOCAL enable_seqscan = off"
# A connection that lasts for one request would prepare in vain.
PREPARE_AT_USE = 3
DIVISION_BY_ZERO = "22012"
# The server does not know the statement, knows it already, or finds that a migration changed it.
PREPARED_IN_VAIN = ("26000", "42P05", "0A000")

# How often each of the driver's connections has run each statement.
uses: WeakKeyDictionary[Any, Counter[str]] = WeakKeyDictionary()
# Behind a pooler, the next transaction may run in another session.
sessions_last = True


def takes_batches(db: BaseDatabaseWrapper) -> bool:
    """psycopg 3 runs several statements in one round trip, unless the server binds or prepares."""
    chosen = db.settings_dict["OPTIONS"]
    return (
        getattr(db, "Database").__name__ == "psycopg"  # noqa: B009
        and not chosen.get("server_side_binding")
        and chosen.get("prepare_threshold") is None
    )


def transact(
    cursor: CursorWrapper, statements: tuple[str, ...], params: Sequence[Any], *, commit: bool
) -> list[Any]:
    """Begin, run `statements`, and return the last one's rows: none if any matched no row."""
    global sessions_last
    sql = fused(statements, commit)
    # That setting is Django's own for those behind a pooler.
    may_prepare = sessions_last and not cursor.db.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS")
    try:
        batch = f"{BEGIN}; {BY_INDEX}; {prepared(cursor, sql) if may_prepare else sql}"
        cursor.execute(f"{batch}; COMMIT" if commit else batch, params)
    except Error as error:
        state = getattr(error.__cause__, "sqlstate", None)
        if state == DIVISION_BY_ZERO:
            return []
        if state not in PREPARED_IN_VAIN or not may_prepare:
            raise
        sessions_last = False
        cursor.execute("ROLLBACK")
        return transact(cursor, statements, params, commit=commit)
    while cursor.rownumber is None:
        cursor.nextset()
    return list(cursor.fetchall())


@cache
def fused(statements: tuple[str, ...], commit: bool) -> str:
    steps = [
        f"step{n} AS ({sql})"
        if re.search("^SELECT | RETURNING ", sql)
        else f"step{n} AS ({sql} RETURNING 1)"
        for n, sql in enumerate(statements)
    ]
    last = len(statements) - 1
    # Asking for each step's row also runs the steps in their order.
    matched = " AND ".join(["true", *(f"EXISTS (SELECT FROM step{n})" for n in range(last))])
    if commit:
        # Only an error stops a COMMIT that is already on its way.
        matched = f"1 / ({matched})::integer = 1"
    return f"WITH {', '.join(steps)} SELECT * FROM step{last} WHERE {matched}"


def prepared(cursor: CursorWrapper, sql: str) -> str:
    """What to send for `sql`: itself, until this connection has run it often enough."""
    used = uses.setdefault(cursor.db.connection, Counter())
    prepare, execute = preparation_of(sql)
    if used[sql] + 1 == PREPARE_AT_USE:
        cursor.execute(prepare)
    used[sql] += 1
    return sql if used[sql] < PREPARE_AT_USE else execute


@cache
def preparation_of(sql: str) -> tuple[str, str]:
    # Named after its text, so that a session that others share cannot hold another by that name.
    name = f"aigateway_{hashlib.sha256(sql.encode()).hexdigest()[:16]}"
    numbers = count(1)
    numbered, places = re.subn("%s", lambda _: f"${next(numbers)}", sql)
    return f"PREPARE {name} AS {numbered}", f"EXECUTE {name} ({', '.join(['%s'] * places)})"
