"""A shortcut for PostgreSQL: a whole transaction as one prepared statement, in autocommit.

Round trips and planning take longer than the writes themselves. The shortcut only ever commits
what the long way would. When in doubt it writes nothing, and the long way finds out why.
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
from django.db.backends.utils import CursorWrapper

from aigateway.ledger import database
from aigateway.ledger.statements import Statement, to_json

# Only an error undoes a statement. Casting a sentence to a number is one, and the server logs it.
OR_GIVE_UP = "CASE WHEN {} THEN '1' ELSE 'harmless: aigateway will look again' END::integer = 1"
# That error, and the one of a server that defaults to a stricter isolation level.
GAVE_UP = ("22P02", "40001")
# The server does not know the statement, knows it already, or finds that a migration changed it.
PREPARED_IN_VAIN = ("26000", "42P05", "0A000")
# A connection that lasts for one request would prepare in vain.
PREPARE_AT_USE = 3
# A plan that was made while the log was short would go on reading all of it.
USES_PER_PLAN = 500

# How often each of the driver's connections has run each statement.
uses: WeakKeyDictionary[Any, Counter[str]] = WeakKeyDictionary()
# Behind a pooler, the next statement may run in another session.
session_is_ours = True


def commit_at_once(
    cursor: CursorWrapper, statements: Sequence[Statement], condition: Statement
) -> Sequence[Any]:
    """Return the last statement's rows, or none if nothing was written.

    Each statement must match a row, and each of the last one's rows must meet `condition`.
    """
    global session_is_ours
    sql = fused(tuple([statement.sql for statement in statements]), condition.sql)
    # The server knows each value's type, and the driver is quickest with text.
    params = [
        value if value is None else to_json(value) if type(value) in (list, dict) else str(value)
        for statement in (*statements, condition)
        for value in statement.params
    ]
    try:
        cursor.execute(prepared(cursor, sql) if may_prepare(cursor) else sql, params)
    except Error as error:
        if database.sqlstate_of(error) in PREPARED_IN_VAIN:
            session_is_ours = False
        elif database.sqlstate_of(error) not in GAVE_UP:
            raise
        return []
    return list(cursor.fetchall())


@cache
def fused(statements: tuple[str, ...], condition: str) -> str:
    """WITH step0 AS (INSERT ...), step1 AS (...) SELECT * FROM step1 WHERE all went well."""
    steps = [
        f"step{n} AS ({sql})"
        if re.search("^SELECT | RETURNING ", sql)
        else f"step{n} AS ({sql} RETURNING 1)"
        for n, sql in enumerate(statements)
    ]
    last = len(statements) - 1
    # Asking for each step's row also runs the steps in their order.
    matched = " AND ".join(["true", *(f"EXISTS (SELECT FROM step{n})" for n in range(last))])
    where = f"{OR_GIVE_UP.format(matched)} AND {OR_GIVE_UP.format(condition)}"
    return f"WITH {', '.join(steps)} SELECT * FROM step{last} WHERE {where}"


def may_prepare(cursor: CursorWrapper) -> bool:
    chosen = cursor.db.settings_dict
    # The first is Django's own setting for those behind a pooler.
    return session_is_ours and not (
        chosen.get("DISABLE_SERVER_SIDE_CURSORS") or chosen["OPTIONS"].get("server_side_binding")
    )


def prepared(cursor: CursorWrapper, sql: str) -> str:
    """What to send for `sql`: itself, until this connection has run it often enough."""
    if (used := uses.get(cursor.db.connection)) is None:
        used = uses[cursor.db.connection] = Counter()
    name, prepare, execute = preparation_of(sql)
    use = used[sql] + 1
    if use == PREPARE_AT_USE:
        cursor.execute(prepare)
    elif use % USES_PER_PLAN == 0:
        cursor.execute(f"DEALLOCATE {name}; {prepare}")
    used[sql] = use
    return sql if use < PREPARE_AT_USE else execute


@cache
def preparation_of(sql: str) -> tuple[str, str, str]:
    # Named after its text, so that a session that others share cannot hold another by that name.
    name = f"aigateway_{hashlib.sha256(sql.encode()).hexdigest()[:16]}"
    numbers = count(1)
    numbered, places = re.subn("%s", lambda _: f"${next(numbers)}", sql)
    return name, f"PREPARE {name} AS {numbered}", f"EXECUTE {name} ({', '.join(['%s'] * places)})"
