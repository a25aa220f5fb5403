from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
import time_machine

from aigateway import AiActor, AiBudgetExceededError
from aigateway.services import register, registry, writer
from tests.calls import ask, attempt, in_threads, only_row

ADA = AiActor.customer(1)
BOB = AiActor.customer(2)


@pytest.fixture
def capped(penny_provider, usage):
    writer.save_usage_setting(usage, monthly_budget="1", daily_budget_per_person="0.02")
    return usage


def test_one_person_cannot_drain_the_month(capped):
    with time_machine.travel(datetime(2026, 3, 10, 22, tzinfo=UTC), tick=False) as clock:
        assert [attempt(capped, actor=ADA) for _ in range(2)] == ["ok", "ok"]
        with pytest.raises(AiBudgetExceededError) as raised:
            ask(capped, actor=ADA)
        assert (raised.value.per_person, raised.value.retry_after) == (True, 3600)
        assert only_row(status="rejected").reason == "budget_person"
        assert (attempt(capped, actor=BOB), registry.is_active(capped)) == ("ok", True)
        clock.shift(timedelta(hours=1))
        assert attempt(capped, actor=ADA) == "ok"


def test_a_new_session_at_the_same_address_is_the_same_person(capped):
    visitors = [AiActor.visitor(f"session-{n}", address="home") for n in range(3)]
    assert [attempt(capped, actor=v) for v in visitors] == ["ok", "ok", "AiBudgetExceededError"]


def test_a_currency_without_a_rate_does_not_get_round_the_limit(route, usage):
    route(currency="EUR")
    writer.save_usage_setting(usage, daily_budget_per_person="0")
    assert attempt(usage, actor=ADA) == "InactiveAiUsageError"


def test_the_limit_holds_in_a_race(transactional_db, capped, penny_provider):
    penny_provider.delay = 0.05
    seen = Counter(in_threads(lambda: attempt(capped, actor=ADA), 12))
    assert (seen["ok"], seen["AiBudgetExceededError"], len(penny_provider.requests)) == (2, 10, 2)


def answers_until_refused(usage, text="Which tea?", **fields):
    return [attempt(usage, text, **fields) for _ in range(8)].count("ok")


@pytest.mark.parametrize(("budget", "answers"), [("2.5", 5), ("0.5", 3)])
def test_a_shop_front_usage_gives_a_person_a_fiftieth_or_three_answers(
    penny_provider, declare, admin_client, budget, answers
):
    usage = declare(audience="customer")
    writer.save_usage_setting(usage, monthly_budget=budget)

    assert answers_until_refused(usage, actor=ADA) == answers
    assert answers_until_refused(usage, actor=BOB) == answers
    assert answers_until_refused(usage) == 8
    limit = Decimal(answers) / 100
    assert register.row(usage).settings["daily_budget_per_person"] == limit
    page = admin_client.get(f"/admin/aigateway/aiusagesetting/{usage}/change/", follow=True)
    assert str(limit) in page.content.decode().partition("That is now")[2][:20]


def test_the_default_follows_the_cap_and_spares_the_back_office(penny_provider, declare):
    writer.save_shop_settings(monthly_cap="2.5")
    assert answers_until_refused(declare("shop.help", audience="customer"), actor=ADA) == 5
    assert answers_until_refused(declare(), actor=AiActor.admin(1)) == 8


def test_the_default_never_shuts_out_a_long_request(provider, declare):
    usage = declare(audience="customer", max_output_tokens=10)
    writer.save_usage_setting(usage, monthly_budget="1")
    assert attempt(usage, "tea " * 20_000, actor=ADA) == "ok"
