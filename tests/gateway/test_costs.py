from datetime import timedelta
from decimal import Decimal

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from aigateway import (
    AiActor,
    AiBudgetExceededError,
    AiExternalCost,
    AiJurisdictionRefusedError,
    AiTokenUsage,
    AiUsageViolationError,
    InactiveAiUsageError,
    InvalidAiArgumentError,
    UnknownAiUsageError,
    declare_external_usage,
)
from aigateway.models import AiDailyTotal, AiUsageLog
from aigateway.services import costs, register, registry, writer
from tests.calls import ask, counted, only_row
from tests.writer.helpers import refused


@pytest.fixture
def scoring(db):
    usage = declare_external_usage("shop.scoring", purpose="Scores rival offers.")
    writer.save_usage_setting(usage, monthly_budget="1")
    return usage


def paid(amount, **fields):
    return AiExternalCost("shop.scoring", "scorer", "judge-v2", amount, **fields)


def test_an_external_usage_is_active_without_a_model_until_it_is_spent_or_off(scoring):
    costs.record(paid("0.99999999"))
    assert registry.is_active(scoring)
    writer.set_monthly_cap("0.5")
    assert registry.inactive_reason(scoring) == "cap_spent"
    costs.record(paid("0.00000001"))
    assert registry.inactive_reason(scoring) == "budget_spent"
    writer.save_usage_setting(scoring, enabled=False)
    assert registry.inactive_reason(scoring) == "usage_off"


def test_an_external_usage_never_reaches_a_model(scoring, route, server):
    tier = route(tier="standard", output_price="1000")

    row = register.row(scoring)

    assert (row.external, row.active, row.destination) == (True, True, None)
    with pytest.raises(AiUsageViolationError, match="outside service"):
        ask(scoring)
    with refused("model", "takes no model"):
        writer.save_usage_setting(scoring, model=tier.model)
    assert server.requests == []


def test_a_usage_that_asks_a_model_can_pay_a_service_from_the_same_budget(provider, usage):
    ask(usage)
    with costs.authorize(usage, "scorer", "eu"):
        costs.record(AiExternalCost(usage, "scorer", "judge-v2", "0.1"))
    assert counted(usage) == (Decimal("0.10002"), 0)


def test_outside_costs_and_calls_share_the_shops_cap(provider, declare, usage):
    scoring = declare("shop.scoring")
    writer.set_monthly_cap("1")
    costs.record(AiExternalCost(scoring, "scorer", "judge", "0.999"))

    for spend in (lambda: ask(usage), lambda: costs.authorize(usage, "scorer", "eu", "0.002")):
        with pytest.raises(AiBudgetExceededError) as raised:
            spend()
        row = only_row(pk=raised.value.log_id)
        assert raised.value.global_cap
        assert (row.status, row.reason, row.cost) == ("rejected", "budget_global", 0)


def test_recording_settles_the_hold_in_one_row(scoring):
    hold = costs.authorize(scoring, "scorer", "outside_eu", "0.6")
    with pytest.raises(AiBudgetExceededError):
        costs.authorize(scoring, "scorer", "outside_eu", "0.6")
    cost = paid(
        "0.00009870",
        token_usage=AiTokenUsage(12, 0),
        latency_milliseconds=40,
        correlation_id="run.1",
        actor=AiActor.customer(7),
    )

    assert costs.record(cost) == hold.log_id

    row = only_row(pk=hold.log_id)
    assert (row.status, row.provider, row.model) == ("succeeded", "scorer", "judge-v2")
    assert (row.input_tokens, row.latency_milliseconds) == (12, 40)
    assert (row.correlation_id, row.actor_type) == ("run.1", "customer")
    assert counted(scoring) == (Decimal("0.0000987"), 0)
    assert AiDailyTotal.objects.get(status="succeeded").model == "judge-v2"


def test_a_named_hold_is_the_one_settled(scoring):
    first, second = (costs.authorize(scoring, "scorer", "eu", "0.3") for _ in range(2))
    with first, second:
        assert costs.record(paid("0.1", status="failed"), first) == first.log_id
    assert only_row(pk=first.log_id).status == "failed"
    assert counted(scoring) == (Decimal("0.1"), 0)


def test_a_hold_past_its_deadline_is_corrected_and_not_added_to(scoring):
    costs.authorize(scoring, "scorer", "eu", "0.5")
    with time_machine.travel(timezone.now() + timedelta(seconds=301)):
        costs.authorize(scoring, "searcher", "eu").release()
        costs.record(paid("0.1"))
    assert counted(scoring) == (Decimal("0.1"), 0)


def test_a_cost_whose_hold_was_pruned_gets_a_row(scoring):
    costs.authorize(scoring, "scorer", "eu")
    AiUsageLog.objects.all().delete()
    assert only_row(pk=costs.record(paid("0.1"))).cost == Decimal("0.1")


def test_an_unrated_cost_stops_the_usage_despite_a_rollback(transactional_db, scoring):
    with transaction.atomic():
        costs.record(paid("500", currency="GBP"))
        transaction.set_rollback(True)
    with pytest.raises(InactiveAiUsageError, match="exchange rate"):
        costs.authorize(scoring, "scorer", "eu")


def test_leaving_the_block_releases_the_hold(scoring):
    with costs.authorize(scoring, "acme", "eu", "0.60"):
        pass
    assert (only_row().status, counted(scoring)) == ("aborted", (0, 0))


@pytest.mark.parametrize("failure", [TimeoutError, KeyboardInterrupt])
def test_an_exception_in_the_block_charges_the_maximum_unless_it_was_released(scoring, failure):
    def call(release):
        with costs.authorize(scoring, "acme", "eu", "0.40") as hold:
            if release:
                hold.release()
            raise failure

    writer.save_usage_setting(scoring, monthly_budget="1")
    for release in (True, False, False):
        with pytest.raises(failure):
            call(release)
    with pytest.raises(AiBudgetExceededError):
        call(release=False)
    assert counted(scoring) == (Decimal("0.80"), 0)
    assert AiUsageLog.objects.filter(reason="interrupted", estimated=True).count() == 2


def test_recording_never_fails_on_the_budget_or_a_switch(scoring):
    writer.set_enabled(False)
    assert only_row(pk=costs.record(paid("5"))).cost == 5
    writer.set_enabled(True)
    with pytest.raises(AiBudgetExceededError):
        costs.authorize(scoring, "scorer", "eu")


def test_without_a_maximum_the_budget_must_only_not_be_reached(scoring):
    costs.record(paid("0.99999999"))
    costs.authorize(scoring, "scorer", "eu")
    costs.record(paid("0.00000001"))
    with pytest.raises(AiBudgetExceededError):
        costs.authorize(scoring, "scorer", "eu")


def test_a_hold_carries_its_currency(scoring):
    with pytest.raises(InactiveAiUsageError, match="cannot count EUR"):
        costs.authorize(scoring, "scorer", "eu", "0.6", "EUR")
    writer.set_exchange_rate("EUR", "2")
    with pytest.raises(AiBudgetExceededError):
        costs.authorize(scoring, "scorer", "eu", "0.6", "EUR")
    costs.authorize(scoring, "scorer", "eu", "0.5", "EUR")
    assert only_row(pk=costs.record(paid("0.2"))).currency == "USD"
    assert counted(scoring) == (Decimal("0.2"), 0)


def test_a_cost_in_a_currency_without_a_rate_stops_the_usage(scoring):
    costs.authorize(scoring, "scorer", "eu").release()
    costs.record(paid("50", currency="GBP"))
    with pytest.raises(InactiveAiUsageError, match="exchange rate"):
        costs.authorize(scoring, "scorer", "eu")


def test_authorizing_checks_the_usage_the_switches_and_eu_only(scoring):
    with pytest.raises(UnknownAiUsageError):
        costs.authorize("shop.unknown", "scorer", "eu")
    writer.set_european_union_only(True)
    with pytest.raises(AiJurisdictionRefusedError):
        costs.authorize(scoring, "scorer", "outside_eu")
    writer.save_usage_setting(scoring, enabled=False)
    with pytest.raises(InactiveAiUsageError):
        costs.authorize(scoring, "scorer", "eu")
    assert only_row().reason == "jurisdiction"


@pytest.mark.parametrize("amount", ["-1", "NaN", Decimal("NaN"), "1.2E-7", 0.5, "123456789"])
def test_an_amount_that_is_not_a_plain_decimal_is_refused(scoring, amount):
    with pytest.raises(InvalidAiArgumentError):
        costs.authorize(scoring, "scorer", "eu", amount)
    with pytest.raises(InvalidAiArgumentError):
        paid(amount)
    assert not AiUsageLog.objects.exists()


@pytest.mark.parametrize(
    "fields",
    [{"provider": "Scorer"}, {"provider": "s" * 33}, {"currency": "euro"}, {"status": "blocked"}],
)
def test_a_cost_is_checked_at_construction(fields):
    arguments = {"usage_id": "shop.scoring", "provider": "scorer", "operation": "x", "cost": "1"}
    with pytest.raises(InvalidAiArgumentError):
        AiExternalCost(**arguments | fields)
