"""Which rows a partner's users may reach."""

from collections.abc import Callable
from typing import Any

from django.db.models import Model, QuerySet
from oscar.core.loading import get_model

from aigateway.tools import ToolContext

Rows = Callable[[ToolContext], QuerySet[Any]]

Partner = get_model("partner", "Partner")

# Oscar's partner users are not staff, so they get their tools as signed-in customers who hold this.
DASHBOARD_ACCESS = "partner.dashboard_access"
ALL_PARTNERS = "aigateway_oscar.reach_all_partners"


def of_own_partners(model: type[Model], path: str = "partner") -> Rows:
    """For staff too: `DASHBOARD_ACCESS` is no permission to view the whole shop's rows."""
    return lambda context: model._default_manager.filter(**{f"{path}__in": partners_of(context)})


def within_reach(model: type[Model], path: str = "partner") -> Rows:
    """Every row for staff who hold `ALL_PARTNERS`. For anyone else, those of their partners."""

    def rows(context: ToolContext) -> QuerySet[Any]:
        if reaches_everything(context):
            return model._default_manager.all()
        return of_own_partners(model, path)(context)

    return rows


def reaches_everything(context: ToolContext) -> bool:
    # The user's own permission: a token chooses among tools, and has its owner's rows.
    return context.is_staff and bool(context.user.has_perm(ALL_PARTNERS))


def partners_of(context: ToolContext) -> QuerySet[Any]:
    partners: QuerySet[Any] = Partner._default_manager.all()
    # Filtering on no user would find the partners that have none.
    return partners.none() if context.user is None else partners.filter(users=context.user)
