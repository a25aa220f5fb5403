"""The shortcut that admits or settles a call in one statement."""

from datetime import date
from decimal import Decimal

import pytest
from django.db import connection
from django.db.models import F
from hypothesis import given
from hypothesis import strategies as st

from aigateway.ledger.limits import Budget
from aigateway.models import AiCounter, AiUsageLog
from aigateway.services import writer
from aigateway.values.money import to_units
from tests.calls import ask, attempt, counted, in_threads

PENNY = Decimal("0.01")


def rows(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.description and cursor.fetchall()


def on_postgresql(test):
    skip = pytest.mark.skipif(connection.vendor != "postgresql", reason="The shortcut is its own.")
    return skip(pytest.mark.django_db(transaction=True)(test))


amounts = st.decimals("0.00000001", 10**6, places=8)


@given(amounts, st.lists(st.tuples(amounts, st.integers(0, 10**14)), min_size=1, max_size=4))
def test_counts_at_their_ceilings_leave_some_of_the_budget(amount, currencies):
    rates = {f"C{n}": rate for n, (rate, _) in enumerate(currencies)}
    budget = Budget.monthly(date(2026, 10, 1), "shop.writer", amount, rates)
    seen = {f"{budget.stem}C{n}": used for n, (_, used) in enumerate(currencies)}
    assert budget.leaves(budget.safe_ceilings(seen), 1)


@on_postgresql
def test_a_call_takes_one_query_to_admit_and_one_to_settle(
    penny_provider, usage, django_assert_num_queries
):
    writer.save_shop_settings(currency="EUR", exchange_rates={"USD": "0.5"}, monthly_cap="1")
    writer.save_usage_setting(usage, monthly_budget="0.1", requests_per_day=100)
    for _ in range(12):
        ask(usage)
    with django_assert_num_queries(2):
        ask(usage)


@on_postgresql
@pytest.mark.parametrize(
    ("counter", "more", "refusal"),
    [
        (r"^spend:.*writer:USD", to_units(Decimal("0.18")), "AiBudgetExceededError"),
        (r"^spend:.*writer:EUR", to_units(Decimal("0.095")), "AiBudgetExceededError"),
        (r"^spend:.*\*:EUR", to_units(Decimal(1)), "AiBudgetExceededError"),
        (r"^day:", 99, "AiRateLimitExceededError"),
    ],
)
def test_what_another_process_has_used_since_still_counts(
    penny_provider, usage, counter, more, refusal
):
    writer.save_shop_settings(currency="EUR", exchange_rates={"USD": "0.5"}, monthly_cap="1")
    writer.save_usage_setting(usage, monthly_budget="0.1", requests_per_day=100)
    for _ in range(2):
        ask(usage)
    assert AiCounter.objects.filter(name__regex=counter).update(used=F("used") + more) == 1
    assert (attempt(usage), len(penny_provider.requests)) == (refusal, 2)
    assert counted(usage)[1] == 0


@on_postgresql
def test_a_server_that_defaults_to_serializable_admits_as_many(penny_provider, usage):
    def call():
        rows("SET default_transaction_isolation = serializable")
        return [attempt(usage) for _ in range(4)]

    writer.save_usage_setting(usage, monthly_budget="0.20")
    seen = sorted(outcome for outcomes in in_threads(call, 8) for outcome in outcomes)
    assert seen == ["AiBudgetExceededError"] * 12 + ["ok"] * 20
    assert counted(usage) == (20 * PENNY, 0)


@on_postgresql
def test_a_budget_holds_when_a_request_opens_its_connection_without_autocommit(
    penny_provider, usage
):
    def request():
        connection.settings_dict = {**connection.settings_dict, "AUTOCOMMIT": False}
        return attempt(usage)

    writer.save_usage_setting(usage, monthly_budget="0.035")
    ask(usage)
    seen = [outcome for _ in range(4) for outcome in in_threads(request, 1)]
    assert seen == ["ok"] * 2 + ["AiBudgetExceededError"] * 2
    assert counted(usage) == (3 * PENNY, 0)


@on_postgresql
def test_a_statement_is_planned_again_as_the_log_grows(penny_provider, usage, monkeypatch):
    monkeypatch.setattr("aigateway.ledger.postgresql.USES_PER_PLAN", 4)
    dates = []
    for _ in range(2):
        for _ in range(4):
            ask(usage)
        dates += rows("SELECT min(prepare_time) FROM pg_prepared_statements")
    assert dates[0] < dates[1]


@on_postgresql
@pytest.mark.parametrize("calls_before", [2, 4])
def test_a_pooler_may_change_the_session_between_calls(
    penny_provider, usage, monkeypatch, calls_before
):
    monkeypatch.setattr("aigateway.ledger.postgresql.session_is_ours", True)
    for _ in range(4):
        ask(usage)
    prepared = rows("SELECT statement FROM pg_prepared_statements")
    assert prepared
    connection.close()
    for _ in range(calls_before):
        ask(usage)
    # A session that lacks what we prepared, or has what we are about to.
    rows("DEALLOCATE ALL")
    for (statement,) in prepared if calls_before == 2 else ():
        rows(statement)
    for _ in range(4):
        ask(usage)
    assert counted(usage) == ((8 + calls_before) * PENNY, 0)
    assert AiUsageLog.objects.filter(status="succeeded").count() == 8 + calls_before
