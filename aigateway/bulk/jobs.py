"""A job: what to ask about each row, and where an approved answer goes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from django.conf import settings
from django.core.files import File
from django.db import router
from django.db.models import Model, QuerySet
from django.utils import translation

from aigateway.bulk import answers
from aigateway.ledger.upkeep import BATCH
from aigateway.models import AiProposal
from aigateway.tools import Action, ToolContext, ToolError, require_unchanged
from aigateway.tools.context import active_user
from aigateway.tools.plain import plain
from aigateway.values import (
    AiDocument,
    AiImage,
    AiMessage,
    AiOutputSchema,
    AiProvenance,
    AiRequest,
    AiResponse,
    AiUsage,
    UntrustedContent,
)

Values = dict[str, Any]
Reach = Callable[[ToolContext], QuerySet[Any] | None]


@dataclass(frozen=True)
class Prompt:
    """What a prompt function returns when a string is not enough."""

    text: str
    _: KW_ONLY
    untrusted_contents: Iterable[UntrustedContent] = ()
    images: "Iterable[AiImage | bytes | File[Any]]" = ()
    documents: "Iterable[AiDocument | bytes | File[Any]]" = ()


class ItemKey(NamedTuple):
    object_id: str
    language: str = ""


def shop_language() -> translation.override:
    """A job's code gives the same result whoever runs or approves it, translated fields too."""
    return translation.override(settings.LANGUAGE_CODE)


@dataclass(kw_only=True, eq=False)
class BulkJob(Action):
    """Made by `declare_bulk_job()`, which explains the attributes."""

    name: str
    title: Any
    usage: AiUsage
    model: type[Model]
    queryset: Callable[[], QuerySet[Any]]
    prompt: Callable[[Any], Prompt | str]
    system: Any
    output_schema: AiOutputSchema
    fields: answers.Fields
    read: Callable[[Any], Mapping[str, Any]] | None
    save: Callable[[Any, Values, AiProvenance | None], object] | None
    provenance_field: str | None
    permission: str
    reach: Reach | None
    concurrency: int

    def about_usage(self, sentence: str) -> str:
        """Name the usage, since that is where its budget, its model and its switch are."""
        names = {"name": self.usage.title or self.usage.id, "sentence": sentence}
        return translation.gettext("Usage “%(name)s”: %(sentence)s") % names

    def rows(self) -> QuerySet[Any]:
        # Not from a replica: what it has yet to learn would be proposed as the old value.
        return self.queryset().using(router.db_for_write(self.model))

    def targets(self, context: ToolContext) -> QuerySet[Any] | None:
        return self.reach(context) if self.reach else None

    def rows_for(self, user: Any) -> QuerySet[Any]:
        """Those within the reach of `user`, if there is one."""
        rows, reach = self.rows(), None if user is None else self.targets(ToolContext(user=user))
        return rows if reach is None else rows.filter(pk__in=reach.using(rows.db).values("pk"))

    def item_keys(self, rows: QuerySet[Any], *, overwrite: bool = False) -> Iterator[ItemKey]:
        """What a run of `rows` has to do."""
        keys = rows.prefetch_related(None).order_by("pk").values_list("pk", flat=True).distinct()
        return (ItemKey(str(key)) for key in keys.iterator(BATCH))

    def in_language(self, language: str, *, overwrite: bool = False) -> "BulkJob":
        """The job that asks about the items in `language`. Only translations differ by it."""
        return self

    def needs(self, row: Model) -> bool:
        """Whether a row that `load()` gave has anything to ask for."""
        return True

    def load(self, object_ids: Iterable[str], user_id: str = "") -> dict[str, Model]:
        """Those that are still in the job's queryset, and in that user's reach."""
        user = active_user(user_id) if user_id and self.reach else None
        if user_id and self.reach and user is None:
            return {}
        return {str(row.pk): row for row in self.rows_for(user).filter(pk__in=list(object_ids))}

    def request_for(self, row: Model) -> AiRequest:
        prompt = self.prompt(row)
        if not isinstance(prompt, Prompt):
            prompt = Prompt(prompt)
        return AiRequest(
            self.usage,
            [AiMessage.user(prompt.text, images=prompt.images, documents=prompt.documents)],
            system=self.system(row) if callable(self.system) else self.system,
            untrusted_contents=prompt.untrusted_contents,
            output_schema=self.output_schema,
        )

    def current(self, row: Model) -> Values:
        """What an approval would overwrite."""
        if self.read:
            values = dict(self.read(row))
        else:
            values = {name: field.value_from_object(row) for name, field in self.fields.items()}
        return dict(plain(values, "What read() returns"))

    def replaced(self, current: Values, answer: Values) -> Values:
        """A field that the answer leaves out is left as it is."""
        omitted = self.fields.keys() - answer.keys()
        return {name: value for name, value in current.items() if name not in omitted}

    def proposed(self, row: Model, response: AiResponse) -> Values:
        values = answers.values_in(response, self.output_schema, self.fields)
        return dict(plain(self.fitted(row, values)))

    def fitted(self, row: Model, values: Values) -> Values:
        values = answers.fitted(values, self.fields, row)
        if not self.read:
            answers.require_valid(row, values)
        return values

    def check(self, proposal: AiProposal, context: ToolContext) -> None:
        with shop_language():
            now = self.current(proposal.get_target())
        require_unchanged(proposal.before, self.replaced(now, proposal.after))

    def apply(self, proposal: AiProposal, context: ToolContext) -> None:
        row, mark = proposal.get_target(), AiProvenance.from_stored(proposal.provenance)
        with shop_language():
            try:
                # Again: since then another row may have taken a value that must be unique.
                values = self.fitted(row, proposal.after)
            except answers.ItemError as error:
                raise ToolError(error.template, params=error.params) from None
            if self.save:
                self.save(row, values, mark)
                return
            if self.provenance_field:
                values[self.provenance_field] = mark and mark.to_dict()
            for name, value in values.items():
                setattr(row, name, value)
            # Every field, for what `save()` derives. The row is locked, so no other edit is lost.
            row.save()
