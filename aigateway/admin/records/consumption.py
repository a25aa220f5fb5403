"""Consumption: what a period cost, by usage, module, model or day."""

from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aigateway.admin.common import display, downloads
from aigateway.admin.common.filters import FilterForm
from aigateway.admin.screens import RecordScreen, require
from aigateway.models import AiDailyTotal
from aigateway.services import exports, reports
from aigateway.services.reports import ConsumptionRow, Grouping
from aigateway.values.periods import Period

ROWS_PER_PAGE = 100
COUNTS = {
    "calls": gettext_lazy("Calls"),
    "failures": gettext_lazy("Failed"),
    "refusals": gettext_lazy("Refused"),
    "input_tokens": gettext_lazy("Tokens read"),
    "cache_read_tokens": gettext_lazy("Of which from cache"),
    "output_tokens": gettext_lazy("Tokens written"),
}


class ConsumptionFilter(FilterForm):
    by = forms.MultipleChoiceField(
        label=gettext_lazy("Group by"),
        choices=Grouping.choices,
        widget=forms.CheckboxSelectMultiple,
    )


class Consumption(RecordScreen):
    model = AiDailyTotal
    label = gettext_lazy("Consumption")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        require(self.has_view_permission(request))
        data = request.GET.copy()
        data.setdefault("by", Grouping.USAGE.value)
        form = ConsumptionFilter(data)
        if not form.is_valid():
            return self.render(request, "consumption.html", form=form)
        period, usage = form.period, form.cleaned_data["usage"]
        by = [Grouping(name) for name in dict.fromkeys(form.cleaned_data["by"])]
        if file := downloads.requested(
            request, partial(exports.consumption, period, by, usage=usage)
        ):
            return file
        # Show the period that was understood, in the spelling that a date input takes.
        data["from"], data["to"] = str(period.start), str(period.end)
        rows = reports.consumption(period, by, usage=usage)
        if Grouping.DAY not in by:
            rows.sort(key=lambda row: (row.currency, -row.cost))
        page = Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
        return self.render(
            request,
            "consumption.html",
            form=form,
            tools=downloads.tools(request),
            periods=usual_periods(request),
            by=by,
            headings=[_("Cost"), *COUNTS.values()],
            page=page,
            rows=[([key_of(row, grouping) for grouping in by], figures(row)) for row in page],
            totals=[figures(row) for row in reports.consumption(period, (), usage=usage)],
        )


def usual_periods(request: HttpRequest) -> list[tuple[str, str]]:
    month = reports.period()
    periods = {
        _("This month"): month,
        _("Last month"): Period.month_of(month.start - timedelta(1)),
        _("This year"): Period(month.start.replace(month=1), month.end),
    }
    return [
        (label, downloads.address_with(request, page=None, **{"from": p.start, "to": p.end}))
        for label, p in periods.items()
    ]


def key_of(row: ConsumptionRow, grouping: Grouping) -> str:
    if grouping == Grouping.DAY and row.day:
        return date_format(row.day)
    if grouping == Grouping.MODEL:
        provider = display.provider_name(row.provider)
        return f"{row.model} ({provider})" if row.model else _("None was called")
    return (row.usage_id if grouping == Grouping.USAGE else row.module) or ""


def figures(row: ConsumptionRow) -> list[str]:
    counts = [display.number(getattr(row, name)) for name in COUNTS]
    return [display.rounded(row.cost, row.currency), *counts]
