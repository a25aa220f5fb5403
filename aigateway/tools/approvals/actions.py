"""What the approval queue knows of a change, and of whatever applies it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, QuerySet
from django.utils.translation import gettext_noop

from aigateway.models import AiProposal
from aigateway.tools.context import ToolContext, ToolError
from aigateway.tools.plain import plain


@dataclass(frozen=True)
class Change:
    """What a person is asked to approve.

    Give a saved model instance as `target` where there is one: its row is then locked while the
    change is checked and applied.
    """

    target: Model | str
    summary: str
    before: Mapping[str, Any]
    after: Mapping[str, Any]

    @property
    def row(self) -> tuple[str, str]:
        """The target's model and primary key, or two empty strings."""
        if isinstance(self.target, Model) and self.target.pk is not None:
            return self.target._meta.label_lower, str(self.target.pk)
        return "", ""


class Action(ABC):
    """Applies the proposals that bear its `name`, once someone with its `permission` approves.

    `check()` and `apply()` share one transaction, and their `context` is the approver's.
    """

    name: str
    permission: str

    def targets(self, context: ToolContext) -> QuerySet[Any] | None:
        """The rows whose proposals this person may see and decide. None stands for all."""
        return None

    def check(self, proposal: AiProposal, context: ToolContext) -> None:
        """Raise `ToolError` if the proposal is stale.

        By default the keys of `before` are fields of the target, and must have kept their values.
        """
        if target := proposal.get_target():
            now = {name: target.serializable_value(name) for name in proposal.before}
            require_unchanged(proposal.before, now)

    @abstractmethod
    def apply(self, proposal: AiProposal, context: ToolContext) -> None:
        """Make `proposal.after` true. An exception undoes what was written to the database."""


def require_unchanged(shown: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    now = plain(now)
    if moved := [name for name in {**shown, **now} if shown.get(name, ...) != now.get(name, ...)]:
        raise ToolError(
            gettext_noop("This has changed since it was proposed: %(fields)s."),
            params={"fields": ", ".join(moved)},
        )


def filterable(rows: QuerySet[Any]) -> QuerySet[Any]:
    """A further filter would come before a window or DISTINCT ON, and so let other rows in."""
    rows = rows.all()
    if rows.query.distinct_fields or rows.query.where.contains_over_clause:
        wrapped: QuerySet[Any] = rows.model._base_manager.using(rows.db)
        return wrapped.filter(pk__in=rows.values("pk"))
    return rows
