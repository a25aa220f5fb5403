"""The kinds of rows that hold a person's words. Export and erasure both read this one list."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from aigateway.ledger.upkeep import BATCH
from aigateway.services.privacy.people import Person

Rows = Callable[[Person], QuerySet[Any]]
Eraser = Callable[[QuerySet[Any]], object]


@dataclass(frozen=True)
class Kind:
    label: object
    rows: Rows
    fields: Sequence[str]
    erase: Eraser

    def keys_of(self, person: Person) -> list[Any]:
        return list(self.rows(person).order_by().values_list("pk", flat=True))

    def erase_keys(self, person: Person, keys: list[Any]) -> None:
        """In batches, since a database takes only so many parameters."""
        if not keys:
            return
        rows = self.rows(person)
        table = rows.model._base_manager.using(rows.db)
        for start in range(0, len(keys), BATCH):
            self.erase(table.filter(pk__in=keys[start : start + BATCH]))


kinds: dict[str, Kind] = {}


def register(
    name: str,
    label: object,
    *,
    rows: Rows,
    fields: Sequence[str],
    erase: Eraser = lambda rows: rows.delete(),
) -> None:
    """Add a kind of row to every export and erasure. Call it when the apps are loaded.

    `rows(person)` finds them, and `fields` are exported. They are deleted, unless `erase(rows)`
    does something else, after which `rows(person)` must no longer find them.
    """
    kinds[name] = Kind(label, rows, fields, erase)
