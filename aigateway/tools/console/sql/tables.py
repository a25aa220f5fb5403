"""The tables that can be queried: real ones, that a model declares, less what is hidden."""

from collections import defaultdict
from dataclasses import dataclass
from difflib import get_close_matches

from django.db.migrations.recorder import MigrationRecorder

from aigateway.tools.console.columns import Access, DeclaredColumn, declared_columns
from aigateway.tools.console.hidden import AnyField
from aigateway.tools.console.sql.database import Database
from aigateway.tools.context import ToolContext, ToolError


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    field: AnyField


@dataclass(frozen=True)
class SqlTable:
    schema: str
    name: str
    columns: list[Column]
    # Every column that cannot be read, and those of them that the operator could release.
    hidden: list[str]
    withheld: list[str]

    def require_schema(self, schema: str) -> None:
        if schema and schema.lower() != self.schema.lower():
            raise ToolError("Other schemas and databases cannot be read. Name the table alone.")


class HiddenColumn(ToolError):
    """A statement names a column that it cannot read."""

    def __init__(self, table: SqlTable, name: str) -> None:
        self.table = table
        self.column = next(each for each in table.hidden if each.lower() == name.lower())
        super().__init__(f"The column {table.name}.{self.column} is hidden.")


class Tables:
    def __init__(self, db: Database, context: ToolContext) -> None:
        self.dialect = db.dialect
        migrations = MigrationRecorder.Migration._meta
        declared = declared_columns(context)
        declared[migrations.db_table] = {
            str(field.column): DeclaredColumn(field, Access.READABLE)
            for field in migrations.concrete_fields
        }
        # Where the database tells names apart by case, it is the model's own spelling that counts.
        fold = str if db.dialect == "postgres" else str.lower
        fields_of = {fold(name): fields for name, fields in declared.items()}
        found: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for schema, name, column, kind in db.columns():
            found[schema, name][column] = kind
        self.tables: dict[str, SqlTable] = {}
        for (schema, name), kinds in found.items():
            known = {fold(c): column for c, column in fields_of.get(fold(name), {}).items()}
            table = SqlTable(schema, name, columns=[], hidden=[], withheld=[])
            for column, kind in kinds.items():
                # A column that no field declares could hold anything.
                access = known[fold(column)].access if fold(column) in known else Access.HIDDEN
                if access == Access.READABLE:
                    table.columns.append(Column(column, kind, known[fold(column)].field))
                else:
                    table.hidden.append(column)
                if access == Access.WITHHELD:
                    table.withheld.append(column)
            is_offered = table.columns or table.withheld
            if is_offered and (name in declared or name.lower() not in self.tables):
                self.tables[name.lower()] = table

    @property
    def readable(self) -> dict[str, set[str]]:
        return {t.name: {column.name for column in t.columns} for t in self.tables.values()}

    def table(self, name: str) -> SqlTable:
        if table := self.tables.get(name.lower()):
            return table
        close = get_close_matches(name.lower(), self.tables, n=3, cutoff=0.65)
        raise ToolError(
            f"The table {name} does not exist, or is hidden: so are sessions, tokens, prompts, "
            "views and the system's catalogues. "
            + (f"Did you mean {' or '.join(close)}? " if close else "")
            + "describe_table with no table lists those that can be read."
        )
