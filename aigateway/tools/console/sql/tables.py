"""The tables that can be queried: real ones, that a model declares, less what is hidden."""

from collections import defaultdict
from dataclasses import dataclass
from difflib import get_close_matches

from django.db.migrations.recorder import MigrationRecorder

from aigateway.tools.console.hidden import readable_columns
from aigateway.tools.console.personal import AnyField
from aigateway.tools.console.sql.database import Database
from aigateway.tools.context import ToolContext, ToolError


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    field: AnyField


@dataclass(frozen=True)
class Table:
    schema: str
    name: str
    columns: list[Column]
    hidden: list[str]


class Tables:
    def __init__(self, db: Database, context: ToolContext) -> None:
        self.dialect = db.dialect
        migrations = MigrationRecorder.Migration._meta
        declared = readable_columns(personal_data=context.allow_personal_data)
        declared[migrations.db_table] = {str(f.column): f for f in migrations.concrete_fields}
        # Where the database tells names apart by case, it is the model's own spelling that counts.
        fold = str if db.dialect == "postgres" else str.lower
        fields_of = {fold(name): fields for name, fields in declared.items()}
        found: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for schema, table, column, kind in db.columns():
            found[schema, table][column] = kind
        self.tables: dict[str, Table] = {}
        for (schema, name), kinds in found.items():
            fields = {fold(c): field for c, field in fields_of.get(fold(name), {}).items()}
            columns = [Column(c, kinds[c], fields[fold(c)]) for c in kinds if fold(c) in fields]
            hidden = [column for column in kinds if fold(column) not in fields]
            if columns and (name in declared or name.lower() not in self.tables):
                self.tables[name.lower()] = Table(schema, name, columns, hidden)

    @property
    def readable(self) -> dict[str, set[str]]:
        return {t.name: {column.name for column in t.columns} for t in self.tables.values()}

    def table(self, name: str) -> Table:
        if table := self.tables.get(name.lower()):
            return table
        close = get_close_matches(name.lower(), self.tables, n=3, cutoff=0.65)
        raise ToolError(
            f"The table {name} does not exist, or is hidden: so are sessions, tokens, prompts, "
            "views and the system's catalogues. "
            + (f"Did you mean {' or '.join(close)}? " if close else "")
            + "describe_table with no table lists those that can be read."
        )
