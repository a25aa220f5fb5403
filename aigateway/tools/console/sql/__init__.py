"""The tools that let the agent describe the shop's tables and query them, read-only.

A statement is parsed and held to a small grammar (`grammar`), its tables are replaced by their
readable parts (`rewriting`), and the result runs on a read-only connection (`connections`).
"""

import re
from dataclasses import dataclass
from typing import Annotated

from django.db import connection
from django.utils.translation import gettext as _

from aigateway.tools.console.base import MAX_ROWS, BuiltinTool, Result, counted
from aigateway.tools.console.columns import column_key
from aigateway.tools.console.consent import ask_once, require_consent, why_withheld
from aigateway.tools.console.masking import Mask
from aigateway.tools.console.sql import describing
from aigateway.tools.console.sql.connections import DATABASES, connect
from aigateway.tools.console.sql.tables import HiddenColumn, SqlTable, Tables
from aigateway.tools.context import ToolContext, ToolError
from aigateway.values import Keywords

EXPLAIN = re.compile(r"EXPLAIN\s+(QUERY\s+PLAN\s+)?", re.IGNORECASE)


class SqlTool(BuiltinTool):
    def is_available(self, context: ToolContext) -> bool:
        return super().is_available(context) and connection.vendor in DATABASES


@dataclass
class Query:
    query: Annotated[str, Keywords(description="One SQL statement.", maxLength=10_000)]


class ExecuteSqlQuery(SqlTool):
    """Run one SELECT, or EXPLAIN SELECT, on the shop's database. It returns 100 rows at most, so
    count and add up in SQL. describe_table gives the tables, their columns and the dialect."""

    name = "execute_sql_query"
    input_schema = Query
    needs = ("sqlglot",)

    def work(self, arguments: Query, context: ToolContext, mask: Mask) -> Result:
        text = arguments.query.strip()
        if shown := describing.answer_show(text, context):
            return shown
        while True:
            try:
                return self.execute(text, context)
            except HiddenColumn as refused:
                # Here, so that no connection stays open while the operator thinks.
                release(refused, context)

    def execute(self, text: str, context: ToolContext) -> Result:
        from aigateway.tools.console.sql.rewriting import Statement

        explained = EXPLAIN.match(text)
        with connect() as db:
            catalogue = Tables(db, context)
            statement = Statement(text[explained.end() :] if explained else text, catalogue)
            if not statement.writes:
                rows = db.read(statement.sql, catalogue.readable, plan=bool(explained))
                return rows_result(rows, statement.starred)
        if explained or not context.allow_dangerous:
            raise ToolError(
                "Only SELECT is allowed. For INSERT, UPDATE or DELETE, the operator must start "
                "with --allow-dangerous."
            )
        require_consent(context, _("Run this statement? It cannot be undone."), statement.sql)
        with connect(writable=True) as db:
            return {"preview": f"{counted(db.write(statement.sql), 'row')} changed", "wrote": True}


def release(refused: HiddenColumn, context: ToolContext) -> None:
    """Make the column readable if the operator agrees, or else tell the model why it is not."""
    table = refused.table
    key = column_key(table.name, refused.column)
    reason = "Secrets always are."
    if refused.column in table.withheld and not context.consents.get(key):
        question = _("Send this column to the AI provider? It may hold personal data.")
        if ask_once(context, key, question, f"{table.name}.{refused.column}"):
            return
        reason = why_withheld(context, "AGENT_READABLE_COLUMNS")
    readable = ", ".join(column.name for column in table.columns)
    raise ToolError(f"{refused} {reason} Use only these: {readable}.")


def rows_result(rows: list[Result], starred: list[SqlTable]) -> Result:
    notes = [describing.left_out(table) for table in starred]
    if len(rows) > MAX_ROWS:
        notes.append(f"There are more than {MAX_ROWS} rows. Aggregate, filter, or use OFFSET.")
    rows = rows[:MAX_ROWS]
    return {"preview": counted(len(rows), "row"), "data": rows, "note": " ".join(notes)}


@dataclass
class TableName:
    table: Annotated[
        str, Keywords(description="Leave it empty to list the tables.", maxLength=200)
    ] = ""


class DescribeTable(SqlTool):
    """The columns and indexes of a table that execute_sql_query can read, or the list of those
    tables."""

    name = "describe_table"
    input_schema = TableName

    def work(self, arguments: TableName, context: ToolContext, mask: Mask) -> Result:
        name = describing.unquoted(arguments.table)
        return describing.describe(name, context) if name else describing.list_tables(context)
