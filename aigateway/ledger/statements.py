"""The ledger's SQL. The ORM has no upsert that adds, and would take several times the queries."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Model

from aigateway.models import AiSettingsVersion

Row = Mapping[str, Any]
Rows = Sequence[Sequence[Any]]

to_json = json.JSONEncoder(separators=(",", ":")).encode


class Statement(NamedTuple):
    sql: str
    params: Sequence[Any] = ()


SETTINGS_ARE = (
    f"SELECT 1 FROM (SELECT MAX(token) AS token FROM {AiSettingsVersion._meta.db_table}) AS latest "
    "WHERE COALESCE(token, '') = %s"
)


def settings_are(version: str | None) -> Statement:
    """Matches a row unless the settings have changed."""
    return Statement(SETTINGS_ARE, [version or ""])


def insert(model: type[Model], row: Row) -> Statement:
    return Statement(insert_sql(model, tuple(row), 1), list(row.values()))


def update(model: type[Model], pk: object, values: Row, *, only_if: Row) -> Statement:
    sql = update_sql(model, tuple(values), tuple(only_if))
    return Statement(sql, [*values.values(), pk, *only_if.values()])


def add_up(
    vendor: str,
    model: type[Model],
    rows: Sequence[Row],
    *,
    key: tuple[str, ...],
    sums: tuple[str, ...],
    returning: tuple[str, ...] = (),
) -> Statement:
    """Insert `rows`. Where one with the same `key` exists, add their `sums` to it instead."""
    sql = add_up_sql(vendor, model, tuple(rows[0]), len(rows), key, sums, returning)
    return Statement(sql, [value for row in rows for value in row.values()])


@cache
def insert_sql(model: type[Model], columns: tuple[str, ...], rows: int) -> str:
    values = ", ".join([f"({', '.join(['%s'] * len(columns))})"] * rows)
    return f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES {values}"


@cache
def update_sql(model: type[Model], columns: tuple[str, ...], only_if: tuple[str, ...]) -> str:
    changes = ", ".join(f"{column} = %s" for column in columns)
    condition = " AND ".join(f"{column} = %s" for column in only_if)
    # IS TRUE keeps the planner from choosing the condition's index over the primary key.
    return f"UPDATE {model._meta.db_table} SET {changes} WHERE id = %s AND ({condition}) IS TRUE"


@cache
def add_up_sql(
    vendor: str,
    model: type[Model],
    columns: tuple[str, ...],
    rows: int,
    key: tuple[str, ...],
    sums: tuple[str, ...],
    returning: tuple[str, ...],
) -> str:
    if vendor == "mysql":
        conflict, new = "ON DUPLICATE KEY UPDATE", "VALUES({})"
    else:
        conflict, new = f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET", "excluded.{}"
    table = model._meta.db_table
    changes = ", ".join(f"{column} = {table}.{column} + {new.format(column)}" for column in sums)
    sql = f"{insert_sql(model, columns, rows)} {conflict} {changes}"
    return f"{sql} RETURNING {', '.join(returning)}" if returning else sql
