"""The SQL tools.

A statement is parsed and held to a small grammar (`grammar`), its tables are replaced by their
readable parts (`rewriting`), and the result runs on a read-only connection (`connections`).
"""

import re
from dataclasses import dataclass
from typing import Annotated

from django.utils.translation import gettext as _

from aigateway.models.fields import AmountField
from aigateway.tools.console.base import (
    MAX_ROWS,
    BuiltinTool,
    Result,
    counted,
    require,
    require_consent,
)
from aigateway.tools.console.masking import Mask
from aigateway.tools.console.sql.connections import connect
from aigateway.tools.console.sql.tables import Column, Tables
from aigateway.tools.context import ToolContext, ToolError
from aigateway.values import Keywords

SHOW = re.compile(
    r"""(?:SHOW\s+TABLES
    | (?:DESC|DESCRIBE|SHOW\s+(?:COLUMNS|INDEX|INDEXES)\s+FROM)\s+([\w"`.]+))\s*;?""",
    re.IGNORECASE | re.VERBOSE,
)
EXPLAIN = re.compile(r"EXPLAIN\s+(QUERY\s+PLAN\s+)?", re.IGNORECASE)


@dataclass
class Query:
    query: Annotated[str, Keywords(description="One SQL statement.", maxLength=10_000)]


class ExecuteSqlQuery(BuiltinTool):
    """Run one SELECT, or EXPLAIN SELECT, on the shop's database. It returns 100 rows at most, so
    count and add up in SQL. describe_table gives the tables, their columns and the dialect."""

    name = "execute_sql_query"
    input_schema = Query

    def work(self, arguments: Query, context: ToolContext, mask: Mask) -> Result:
        text = arguments.query.strip()
        if shown := SHOW.fullmatch(text):
            return describe(shown[1] or "", context)
        require("sqlglot")
        from aigateway.tools.console.sql.rewriting import Statement

        explained = EXPLAIN.match(text)
        with connect() as db:
            catalogue = Tables(db, context)
            statement = Statement(text[explained.end() :] if explained else text, catalogue)
            if not statement.writes:
                rows = db.read(statement.sql, catalogue.readable, plan=bool(explained))
                return rows_result(rows, statement.left_out)
        if explained or not context.allow_dangerous:
            raise ToolError(
                "Only SELECT is allowed. For INSERT, UPDATE or DELETE, the operator must start "
                "with --allow-dangerous."
            )
        require_consent(context, _("Run this statement? It cannot be undone."), statement.sql)
        with connect(writable=True) as db:
            return {"preview": f"{counted(db.write(statement.sql), 'row')} changed", "wrote": True}


def rows_result(rows: list[Result], left_out: list[str]) -> Result:
    notes = [f"Hidden, and left out: {', '.join(left_out)}."] if left_out else []
    if len(rows) > MAX_ROWS:
        notes.append(f"There are more than {MAX_ROWS} rows. Aggregate, filter, or use OFFSET.")
    rows = rows[:MAX_ROWS]
    return {"preview": counted(len(rows), "row"), "data": rows, "note": " ".join(notes)}


@dataclass
class TableName:
    table: Annotated[
        str, Keywords(description="Leave it empty to list the tables.", maxLength=200)
    ] = ""


class DescribeTable(BuiltinTool):
    """The columns and indexes of a table that execute_sql_query can read, or the list of those
    tables."""

    name = "describe_table"
    input_schema = TableName

    def work(self, arguments: TableName, context: ToolContext, mask: Mask) -> Result:
        return describe(arguments.table, context)


def describe(name: str, context: ToolContext) -> Result:
    with connect() as db:
        catalogue = Tables(db, context)
        if not (name := name.strip().strip('"`')):
            names = sorted(table.name for table in catalogue.tables.values())
            preview = f"{counted(len(names), 'table')} in {db.title}"
            return {"preview": preview, "output": "\n".join(names)}
        table = catalogue.table(name)
        indexes = db.indexes(table.name)
    visible = {column.name for column in table.columns}
    return {
        "preview": f"{table.name}: {counted(len(visible), 'column')} in {db.title}",
        "data": [column_row(column) for column in table.columns],
        "indexes": [
            f"{kind} ({', '.join(columns)})" for kind, columns in indexes if visible >= {*columns}
        ],
        "note": f"Hidden: {', '.join(table.hidden)}." if table.hidden else "",
    }


def column_row(column: Column) -> Result:
    field, about = column.field, ""
    if target := getattr(field, "target_field", None):
        about = f"refers to {target.model._meta.db_table}.{target.column}"
    elif isinstance(field, AmountField):
        about = "an amount, times 100000000"
    elif field.choices:
        about = "one of " + ", ".join(str(value) for value, _label in field.flatchoices[:20])
    return {"column": column.name, "type": column.type, "null": field.null, "about": about}
