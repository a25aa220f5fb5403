"""Which columns the agent may read.

A name, an address or a password can be in any text, under a name in any language. So a column is
judged by its type: what cannot hold words is readable, and the rest is withheld until somebody
names it. Naming never reveals what `hidden` hides.
"""

from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from django.core import checks
from django.db.models import EmailField

from aigateway.conf import options
from aigateway.tools.console.hidden import (
    AnyField,
    chosen,
    field_names_of,
    hides_field,
    hides_model,
    models,
    names_of,
)
from aigateway.tools.context import ToolContext
from aigateway.tools.models.reading import GetTool
from aigateway.tools.registry import declared_tools
from aigateway.values import AiAudience

# How the internal types of numbers, booleans and times end. A plain date is often a birthday.
WORDLESS_TYPES = (
    *("AutoField", "IntegerField", "DecimalField", "FloatField", "BooleanField"),
    *("TimeField", "DurationField"),
)
# A key in text is a code up to this length. A longer one may be an address or a token.
LONGEST_CODE = 20
# By app, the texts and dates that only code writes.
WRITTEN_BY_CODE = {
    "aigateway": {
        *("day", "usage_id", "on_behalf_of", "provider", "model", "name", "currency", "reason"),
        *("code", "connection_code", "action", "job"),
    },
    "auth": {"codename"},
    "contenttypes": {"app_label", "model"},
}


class Access(IntEnum):
    """From the most open to the least."""

    READABLE = 0
    WITHHELD = 1
    HIDDEN = 2


@dataclass(frozen=True)
class DeclaredColumn:
    field: AnyField
    access: Access


def declared_columns(context: ToolContext) -> dict[str, dict[str, DeclaredColumn]]:
    """By table and by name. Where several models share a column, the strictest of them decides."""
    hidden_tables = {model._meta.db_table.lower() for model in models() if hides_model(model)}
    fields = [
        field
        for model in models()
        if model._meta.db_table.lower() not in hidden_tables
        for field in model._meta.local_concrete_fields
    ]
    named = named_columns(fields, context)
    strictest: dict[str, Access] = defaultdict(lambda: Access.READABLE)
    for field in fields:
        key = key_of(field)
        if hides_field(field):
            strictest[key] = Access.HIDDEN
        elif not (context.allow_personal_data or is_readable(field, named)):
            strictest[key] = max(strictest[key], Access.WITHHELD)
    tables: dict[str, dict[str, DeclaredColumn]] = defaultdict(dict)
    for field in fields:
        column = DeclaredColumn(field, strictest[key_of(field)])
        tables[field.model._meta.db_table][str(field.column)] = column
    return tables


def column_key(table: str, column: str) -> str:
    return f"column:{table}.{column}".lower()


def key_of(field: AnyField) -> str:
    return column_key(field.model._meta.db_table, str(field.column))


def named_columns(fields: list[AnyField], context: ToolContext) -> set[str]:
    """The keys of those that the setting, a model tool or the operator has named."""
    listed = chosen(options().AGENT_READABLE_COLUMNS)
    read_by_tools = fields_of_model_tools()
    return {
        key_of(field)
        for field in fields
        if listed & spellings_of(field)
        or field in read_by_tools
        or context.consents.get(key_of(field))
    }


def spellings_of(field: AnyField) -> set[str]:
    return field_names_of(field) | {f"{name}.*" for name in names_of(field.model)}


def fields_of_model_tools() -> list[AnyField]:
    return [
        path.field
        for tool in declared_tools()
        if isinstance(tool, GetTool)
        # Showing customers their own rows is no leave to read everybody's.
        and (AiAudience.ADMIN in tool.audiences or tool.table.queryset is None)
        for path in tool.table.paths.values()
    ]


def is_readable(field: AnyField, named: set[str]) -> bool:
    meta = field.model._meta
    if key_of(field) in named or field.name in WRITTEN_BY_CODE.get(meta.app_label, ()):
        return True
    if target := getattr(field, "target_field", None):
        return is_readable(target, named)
    if field.generated:
        # Even a number, such as a year of birth, gives away part of what it is made from.
        sources = (each for each in meta.local_concrete_fields if not each.generated)
        return all(is_readable(source, named) for source in sources)
    if field.choices or str(field.get_internal_type()).endswith(WORDLESS_TYPES):
        return True
    return field.primary_key and is_plain_key(field)


def is_plain_key(field: AnyField) -> bool:
    if isinstance(field, EmailField) or field.name == getattr(field.model, "USERNAME_FIELD", None):
        return False
    if field.get_internal_type() in ("CharField", "SlugField"):
        return field.max_length is not None and field.max_length <= LONGEST_CODE
    return field.get_internal_type() == "UUIDField"


@checks.register("aigateway")
def check_listed_names(**kwargs: Any) -> list[checks.CheckMessage]:
    """A misspelt name would do nothing, and nobody would know."""
    fields = [field for model in models() for field in model._meta.local_concrete_fields]
    known = {
        "AGENT_HIDDEN_TABLES": {name for model in models() for name in names_of(model)},
        "AGENT_HIDDEN_COLUMNS": {name for field in fields for name in field_names_of(field)},
        "AGENT_READABLE_COLUMNS": {name for field in fields for name in spellings_of(field)},
    }
    return [
        checks.Error(
            f"AIGATEWAY[{option!r}] has {name!r}, which belongs to no model.",
            hint="Write a table as shop_order or shop.Order, and a column as shop_order.note or "
            "shop.Order.note. What belongs to no model is always hidden.",
            id="aigateway.E110",
        )
        for option, names in known.items()
        if isinstance(given := getattr(options(), option), list | tuple)
        for name in sorted(chosen(given) - names)
    ]
