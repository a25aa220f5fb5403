"""Sends all of a transaction's statements to PostgreSQL at once, as one WITH query.

A round trip takes longer than any of the ledger's writes.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper

from aigateway.ledger.statements import (
    Insert,
    Names,
    NoMatch,
    Query,
    Rows,
    Statement,
    Update,
    conflict_sql,
    to_json,
)

# A server may default to a stricter level, at which calls that share a counter would fail.
BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
# Statements that are sent together without a BEGIN are one transaction, which commits by itself.
BEGIN_AND_COMMIT = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"


def can_send_several(db: BaseDatabaseWrapper) -> bool:
    """Whether a statement may share a round trip with the one that begins its transaction."""
    return db.autocommit and not db.settings_dict["OPTIONS"].get("server_side_binding")


def run(cursor: CursorWrapper, statements: Sequence[Statement], begin: str = "") -> Rows:
    """Return the last statement's rows. Each statement runs only if the one before it matched."""
    steps = []
    params: list[Any] = []
    for number, statement in enumerate(statements):
        sql, values = step(cursor.db, statement, number)
        steps.append(f"step{number} AS ({sql})")
        params += values
    query = f"WITH {', '.join(steps)} SELECT * FROM step{len(steps) - 1}"
    cursor.execute(f"{begin}; {query}" if begin else query, params)
    # psycopg 3 starts at the first statement's result, and psycopg 2 has only the last one's.
    if cursor.rowcount < 0:
        cursor.nextset()
    rows: Rows = cursor.fetchall()
    if not rows:
        raise NoMatch
    return rows


def step(db: BaseDatabaseWrapper, statement: Statement, number: int) -> Query:
    if isinstance(statement, Insert):
        table, rows, key, sums, returning = statement
        # One JSON parameter is much quicker for the driver to send than one for each column.
        return insert_sql(table, tuple(rows[0]), key, sums, returning, number), [to_json(rows)]
    sql, params = statement.as_sql(db)
    return f"{sql} RETURNING 1" if isinstance(statement, Update) else sql, params


@cache
def insert_sql(
    table: str, columns: Names, key: Names, sums: Names, returning: Names, number: int
) -> str:
    names = ", ".join(columns)
    rows = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"
    if number:
        # Asking for the previous step's row also makes the steps take their locks in order.
        rows += f" WHERE EXISTS (SELECT FROM step{number - 1})"
    conflict = conflict_sql("postgresql", table, key, sums)
    return f"INSERT INTO {table} ({names}) {rows}{conflict} RETURNING {', '.join(returning) or 1}"
