"""The tool that proposes new values for a row."""

from collections.abc import Collection, Sequence
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import router
from django.db.models import Model, QuerySet
from django.utils.translation import gettext

from aigateway.exceptions import InvalidAiArgumentError
from aigateway.guardrails.html import sanitize
from aigateway.models import AiProposal
from aigateway.tools.approvals.actions import Action, Change
from aigateway.tools.base import InvalidToolArguments, WriteTool
from aigateway.tools.context import ToolContext, ToolError
from aigateway.tools.models.reading import Table, closed


class UpdateTool(WriteTool):
    def __init__(self, table: Table, names: Sequence[str], html: Collection[str]) -> None:
        self.table, self.html = table, html
        self.fields = {name: writable_field(table, name) for name in names}
        self.description = (
            f"Propose new values for one {table.noun}. Give its id and only the fields to change. "
            "Nothing changes until an administrator approves."
        )
        properties = {
            name: table.paths[name].schema(null=field.null) for name, field in self.fields.items()
        }
        self.input_schema = closed({"id": table.paths["id"].schema(), **properties}, "id")

    def targets(self, context: ToolContext) -> QuerySet[Any] | None:
        return self.table.visible(context) if self.table.queryset else None

    def propose(self, arguments: dict[str, Any], context: ToolContext) -> Change:
        row, edited = self.load(arguments["id"], context), self.edited(arguments, context)
        before, after = self.values(row), self.values(edited)
        changed = [name for name in self.fields if before[name] != after[name]]
        if not changed:
            raise ToolError(f"Nothing would change: the {self.table.noun} has these values.")
        # Without the row's own name, which may be made of fields that the model may not read.
        summary = gettext("Change %(fields)s of %(kind)s %(id)s") % {
            "fields": ", ".join(str(self.fields[name].verbose_name) for name in changed),
            "kind": row._meta.verbose_name,
            "id": row.pk,
        }
        return Change(
            row,
            summary,
            before={name: before[name] for name in changed},
            after={name: after[name] for name in changed},
        )

    def check(self, proposal: AiProposal, context: ToolContext) -> None:
        # First, because it names the field that someone changed meanwhile.
        Action.check(self, proposal, context)
        super().check(proposal, context)

    def apply(self, proposal: AiProposal, context: ToolContext) -> None:
        # Every field, for what `save()` derives. The row is locked, so no other edit is lost.
        self.edited(proposal.arguments, context).save()

    def load(self, id: object, context: ToolContext) -> Model:
        rows = self.table.one(id, context, router.db_for_write(self.table.model))
        row: Model | None = rows.first()
        if row is None:
            raise self.table.missing()
        return row

    def values(self, row: Model) -> dict[str, Any]:
        return {name: field.value_from_object(row) for name, field in self.fields.items()}

    def edited(self, arguments: dict[str, Any], context: ToolContext) -> Model:
        """The row with its new values, validated and not saved."""
        row = self.load(arguments["id"], context)
        # A value that was already wrong, such as an imported one, must not block another field.
        excluded = invalid_fields(row) - arguments.keys()
        for name in self.fields.keys() & arguments.keys():
            value = self.table.paths[name].read(arguments[name], name)
            if value and name in self.html:
                value = sanitize(value)
            setattr(row, self.fields[name].attname, value)
        try:
            row.full_clean(exclude=excluded)
        except ValidationError as error:
            raise InvalidToolArguments(explained(error)) from None
        return row


def writable_field(table: Table, name: str) -> Any:
    if name not in table.paths:
        raise InvalidAiArgumentError(
            f"{name!r} is in write, so list it in read too.", field="write"
        )
    path = table.paths[name]
    field: Any = None if "__" in name or name == "id" else table.model._meta.get_field(name)
    if not (field and field.concrete and field.editable and path.kind) or (
        field.primary_key or path.to_many
    ):
        raise InvalidAiArgumentError(
            f"{name!r} cannot be written. Only the model's own editable text, number, boolean, "
            "date and foreign key fields can; declare a WriteTool for the others.",
            field="write",
        )
    return field


def invalid_fields(row: Model) -> set[str]:
    try:
        row.clean_fields()
    except ValidationError as error:
        return set(error.error_dict)
    return set()


def explained(failure: ValidationError) -> str:
    sentences = []
    for name, errors in failure.error_dict.items():
        for error in errors:
            quotes = "%(value)" in str(error.message)
            message = gettext("This value is not accepted.") if quotes else error.messages[0]
            sentences.append(message if name == NON_FIELD_ERRORS else f"{name}: {message}")
    return " ".join(sentences)
