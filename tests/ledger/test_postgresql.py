"""PostgreSQL gets each of the ledger's transactions as one statement."""

from decimal import Decimal

import pytest
from django.db import Error, connection
from django.db.models import F

from aigateway.models import AiCounter
from aigateway.services import writer
from aigateway.values.money import to_units
from tests.calls import ask, attempt, counted, in_threads

PENNY = Decimal("0.01")


def rows(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.description and cursor.fetchall()


def on_postgresql(test):
    skip = pytest.mark.skipif(connection.vendor != "postgresql", reason="Only for PostgreSQL.")
    return skip(pytest.mark.django_db(transaction=True)(test))


@on_postgresql
def test_a_call_takes_two_round_trips_to_admit_and_one_to_settle(
    penny_provider, usage, django_assert_num_queries, monkeypatch
):
    writer.save_shop_settings(currency="EUR", exchange_rates={"USD": "0.5"}, monthly_cap="1")
    writer.save_usage_setting(usage, monthly_budget="0.1", requests_per_day=100)
    monkeypatch.setattr("aigateway.ledger.upkeep.periodic_jobs", {})
    ask(usage)
    with django_assert_num_queries(3):
        ask(usage)


@on_postgresql
def test_no_statement_fails_or_is_prepared_up_to_and_past_a_limit(penny_provider, usage):
    failures = []

    def watch(execute, *args):
        try:
            return execute(*args)
        except Error as error:
            failures.append(error)
            raise

    with connection.execute_wrapper(watch):
        for budget in ("0.05", "0.05", "0.08"):
            writer.save_usage_setting(usage, monthly_budget=budget)
            seen = [attempt(usage) for _ in range(6)]
            assert seen[-1] == "AiBudgetExceededError"
    assert failures == []
    assert rows("SELECT name FROM pg_prepared_statements") == []
    assert counted(usage) == (8 * PENNY, 0)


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
def test_a_budget_holds_with_server_side_binding(penny_provider, usage):
    def request():
        options = {**connection.settings_dict["OPTIONS"], "server_side_binding": True}
        connection.settings_dict = {**connection.settings_dict, "OPTIONS": options}
        return [attempt(usage) for _ in range(3)]

    writer.save_usage_setting(usage, monthly_budget="0.02")
    assert in_threads(request, 1) == [["ok", "ok", "AiBudgetExceededError"]]
    assert counted(usage) == (2 * PENNY, 0)
