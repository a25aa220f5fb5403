"""Pages of a table with millions of rows: nothing is counted or skipped, and scans are bounded.

The model has a UUID key and an index on `created_at`. A filter is quickest on a column that has an
index with `created_at`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

PAGE_SIZE = 50
MOST_SCANNED = 20_000
NEWEST_FIRST = ("-created_at", "-pk")

Equal = Mapping[str, object]


@dataclass(frozen=True)
class Slice:
    """`older` is the row to go on from. `searched_to` is set if the scan gave up early."""

    rows: list[Any]
    older: UUID | None = None
    searched_to: datetime | None = None


def unindexed(column: str) -> Coalesce:
    """The same value, in a form for which no database picks the column's index."""
    return Coalesce(column, column)


def sifted(rows: QuerySet[Any], equal: Equal) -> QuerySet[Any]:
    for column, value in equal.items():
        rows = rows.alias(**{f"plain_{column}": unindexed(column)})
        rows = rows.filter(**{f"plain_{column}": value})
    return rows


def older_than(rows: QuerySet[Any], key: UUID | None) -> QuerySet[Any]:
    if key is None:
        return rows
    moment = every_row(rows).filter(pk=key).values_list("created_at", flat=True).first()
    if moment is None:  # It was pruned, and so was whatever is older.
        return rows.none()
    earlier = Q(created_at__lte=moment) & (Q(created_at__lt=moment) | Q(pk__lt=key))
    # Of two upper bounds SQLite seeks to the first, so this one goes before a period's.
    return every_row(rows).filter(earlier) & rows


def first_page(ordered: QuerySet[Any] | list[Any], size: int | None = None) -> Slice:
    size = size or PAGE_SIZE
    rows = list(ordered[: size + 1])
    return Slice(rows[:size], rows[size - 1].pk if len(rows) > size else None)


def search(matches: QuerySet[Any], equal: Equal, size: int | None = None) -> Slice:
    """`matches` are found through an index of their own, which must not lose to the time's."""
    ordered = sifted(matches, equal).order_by(unindexed("created_at").desc(), "-pk")
    # Every match is sorted, so sort the keys alone.
    keys = list(ordered.values_list("pk", flat=True)[: (size or PAGE_SIZE) + 1])
    found = every_row(matches).in_bulk(keys)
    return first_page([found[key] for key in keys if key in found], size)


def browse(rows: QuerySet[Any], equal: Equal, size: int | None = None) -> Slice:
    """The newest `rows` whose columns have the values in `equal`."""
    indexes = [index.fields for index in rows.model._meta.indexes]
    indexed = [column for column in equal if [column, "created_at"] in indexes]
    if len(indexed) == len(equal) < 2:
        return first_page(rows.filter(**equal).order_by(*NEWEST_FIRST), size)
    # No index covers the filters, so walk the one with the fewest rows, and only so far.
    walks = {column: rows.filter(**{column: equal[column]}) for column in indexed} or {"": rows}
    reach = {column: horizon(walk) for column, walk in walks.items()}
    rarest = min(walks, key=lambda column: (reach[column] is not None, reach[column] or 0))
    walked = walks[rarest]
    limit = reach[rarest]
    others = {column: value for column, value in equal.items() if column != rarest}
    if limit is None:
        return first_page(sifted(walked, others).order_by(*NEWEST_FIRST), size)
    # In this order: of two lower bounds, SQLite seeks to the first and scans to the other.
    recent = every_row(rows).filter(created_at__gte=limit) & walked
    found = first_page(sifted(recent, others).order_by(*NEWEST_FIRST), size)
    if found.older:
        return found
    last = walked.filter(created_at=limit).order_by("pk").values_list("pk", flat=True).first()
    return Slice(found.rows, last, limit)


def every_row(rows: QuerySet[Any]) -> QuerySet[Any]:
    return QuerySet(rows.model, using=rows.db)


def horizon(rows: QuerySet[Any]) -> datetime | None:
    """How far back a scan gets, or None if it gets to the end. This reads only the index."""
    moments = rows.order_by("-created_at").values_list("created_at", flat=True)
    return next(iter(moments[MOST_SCANNED : MOST_SCANNED + 1]), None)
