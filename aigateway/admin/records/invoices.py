"""Invoices: correcting a month to what the provider billed, and the corrections made so far."""

from datetime import date
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.formats import date_format
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aigateway.admin.common import display
from aigateway.admin.common.fields import AmountFormField
from aigateway.admin.common.forms import SectionedForm, choices_with
from aigateway.admin.common.links import Links
from aigateway.admin.common.names import ConnectionTitles
from aigateway.admin.screens import RecordScreen, require
from aigateway.models import AiDailyTotal, AiInvoiceCorrection, AiUsageLog, database_alias
from aigateway.operations import invoices

MONTHS_OFFERED = 13
ROWS_PER_PAGE = 50


def month_name(month: date) -> str:
    return str(capfirst(date_format(month, "YEAR_MONTH_FORMAT")))


def account_name(account: invoices.Account | AiInvoiceCorrection, titles: ConnectionTitles) -> str:
    return titles[account.connection_code] or display.provider_name(account.provider)


class CorrectionForm(SectionedForm):
    account = forms.ChoiceField(label=gettext_lazy("Month and account"))
    invoiced = AmountFormField(
        label=gettext_lazy("Amount of the invoice"),
        help_text=gettext_lazy(
            "In the currency shown above, and only for this shop's calls. For the current month, "
            "enter what the provider shows so far."
        ),
    )
    reference = forms.CharField(
        label=gettext_lazy("Invoice number"), max_length=100, required=False
    )

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data)
        self.accounts: dict[str, tuple[date, invoices.Account]] = {}
        titles = ConnectionTitles()
        text = _("%(month)s, %(account)s: %(amount)s recorded")
        choices = []
        totals = AiDailyTotal.objects.using(database_alias())
        for month in totals.dates("day", "month", order="DESC")[:MONTHS_OFFERED]:
            for account, cost in invoices.recorded(month).items():
                key = f"{month}|{account.provider}|{account.connection_code}|{account.currency}"
                self.accounts[key] = (month, account)
                names = {
                    "month": month_name(month),
                    "account": account_name(account, titles),
                    "amount": display.rounded(cost, account.currency),
                }
                choices.append((key, text % names))
        self.offer("account", choices_with("---------", choices))

    def save(self, author: str) -> AiInvoiceCorrection:
        values = self.cleaned_data
        month, account = self.accounts[values["account"]]
        return invoices.correct(
            month, account, values["invoiced"], reference=values["reference"], author=author
        )


class Invoices(RecordScreen):
    model = AiInvoiceCorrection
    label = gettext_lazy("Invoices")
    views = ("changelist", "add")
    intro = gettext_lazy(
        "Correct a month to the provider's invoice. The difference is logged, shared among the "
        "usages in proportion to their spend, and counted by the budgets."
    )

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_view_permission(request) or self.has_add_permission(request)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        require(self.has_view_permission(request))
        links = self.links(request)
        titles = ConnectionTitles()
        paginator = Paginator(self.get_queryset(request), ROWS_PER_PAGE)
        page = paginator.get_page(request.GET.get("page"))
        return self.render(
            request,
            "invoices.html",
            intro=self.intro,
            tools=[(_("Correct a month"), links.to(self.model, view="add"))],
            page=page,
            lines=[line_of(correction, titles, links) for correction in page],
        )

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        require(self.has_add_permission(request))
        form = CorrectionForm(request.POST if request.method == "POST" else None)
        if not form.is_valid():
            title = _("Correct a month")
            return self.render(request, "form.html", title=title, intro=self.intro, form=form)
        correction = form.save(author=request.user.get_username())
        text = _("%(month)s was corrected from %(recorded)s to %(invoiced)s.")
        amounts = {
            "month": month_name(correction.month),
            "recorded": display.rounded(correction.recorded, correction.currency),
            "invoiced": display.exact(correction.invoiced, correction.currency),
        }
        messages.success(request, text % amounts)
        return redirect(self.url())


def line_of(
    correction: AiInvoiceCorrection, titles: ConnectionTitles, links: Links
) -> dict[str, Any]:
    difference = display.rounded(correction.difference, correction.currency)
    return {
        "correction": correction,
        "month": month_name(correction.month),
        "account": account_name(correction, titles),
        "recorded": display.rounded(correction.recorded, correction.currency),
        "invoiced": display.exact(correction.invoiced, correction.currency),
        "difference": display.link(difference, links.to(AiUsageLog, q=correction.correlation_id)),
    }
