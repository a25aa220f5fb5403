"""Correcting a month to the provider's invoice."""

from datetime import timedelta
from decimal import Decimal

import pytest
import time_machine
from django.core import serializers
from django.db.models import Sum
from django.utils import timezone

from aigateway.models import AiUsageLog
from aigateway.services import maintenance, reports, writer
from tests.admin import pages
from tests.admin.pages import CONSUMPTION, OVERVIEW, ROOT
from tests.calls import ask, attempt, counted

INVOICES = f"{ROOT}/aiinvoicecorrection/"


def correct(client, amount, **typed):
    """The oldest month's account."""
    form = pages.visit(client, f"{INVOICES}add/")
    return form.submit(account=form.options["account"][-1], invoiced=amount, **typed)


def test_budgets_count_a_correction_up_and_down(admin_client, penny_provider, declare):
    usage = declare()
    other = declare("shop.other")
    writer.save_usage_setting(usage, monthly_budget="1")
    for each in (usage, usage, other):
        ask(each)

    page = correct(admin_client, " 1,5 ", reference="F-7")

    assert "from 0.03 USD to 1.50 USD" in page
    assert "F-7 1.47 USD admin" in page
    assert [counted(each)[0] for each in (usage, other)] == [1, Decimal("0.5")]
    assert attempt(usage) == "AiBudgetExceededError"
    assert "corrected to the provider's invoice" in page.follow("1.47\N{NO-BREAK SPACE}USD")

    correct(admin_client, "0.01")

    assert AiUsageLog.objects.aggregate(total=Sum("cost"))["total"] == Decimal("0.01")
    assert (reports.overview().spent, reports.overview().calls) == (Decimal("0.01"), 4)
    assert maintenance.rebuild_counters() == 0
    assert attempt(usage) == "ok"
    assert pages.visit(admin_client, OVERVIEW)


def test_a_past_month_is_corrected_in_that_month(admin_client, penny_provider, usage):
    then = timezone.localtime().replace(day=15) - timedelta(days=30)
    with time_machine.travel(then):
        ask(usage)
    ask(usage)

    correct(admin_client, "0.004")

    (before,) = reports.consumption(reports.period(then.date().replace(day=1), None), "day")[:1]
    adjustment = AiUsageLog.objects.get(status="adjusted")
    assert (before.cost, adjustment.cost) == (Decimal("0.01"), Decimal("-0.006"))
    assert timezone.localtime(adjustment.created_at).month == then.month
    assert reports.overview().spent == Decimal("0.01")
    (loaded,) = serializers.deserialize("json", serializers.serialize("json", [adjustment]))
    assert loaded.object.cost == adjustment.cost


def test_a_corrected_month_is_no_longer_an_estimate(admin_client, visit, provider, usage):
    provider.sends_json({"choices": [{"message": {"content": "Tea."}, "finish_reason": "stop"}]})
    ask(usage)

    correct(admin_client, "2")

    page = visit(CONSUMPTION)
    assert "Total 2 USD 1 " in page
    assert "estimated" not in page


@pytest.mark.parametrize("amount", ["", "-1", "a lot"])
def test_a_bad_amount_changes_nothing(admin_client, penny_provider, usage, amount):
    ask(usage)

    assert list(correct(admin_client, amount).errors) == ["invoiced"]
    assert AiUsageLog.objects.count() == 1


def test_correcting_takes_a_permission_of_its_own(staff, penny_provider, usage):
    ask(usage)
    manager = staff("change_aishopsetting", "view_aidailytotal", "view_aiinvoicecorrection")

    assert manager.post(f"{INVOICES}add/").status_code == 403
    assert "was corrected" in correct(staff("add_aiinvoicecorrection"), "1")
