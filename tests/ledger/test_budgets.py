from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
import time_machine
from django.utils import timezone

from aigateway import AiBudgetExceededError, AiMessage, AiRequest, AiToolDefinition
from aigateway.models import AiDailyTotal, AiUsageLog
from aigateway.services import gateway, registry, writer
from tests.calls import ask, attempt, counted, only_row
from tests.files import photo
from tests.loopback import chat_answer

OVER = "AiBudgetExceededError"


def test_a_call_that_would_cross_the_budget_is_refused_and_logged(penny_provider, usage):
    writer.save_usage_setting(usage, monthly_budget="0.025")
    assert [attempt(usage) for _ in range(2)] == ["ok", "ok"]
    with pytest.raises(AiBudgetExceededError) as raised:
        ask(usage)
    row = only_row(pk=raised.value.log_id)
    assert (row.status, row.reason, row.cost) == ("rejected", "budget", 0)
    assert row.verdicts[-1] == {"guardrail": "budget", "passed": False, "reason": "budget"}
    assert (raised.value.global_cap, len(penny_provider.requests)) == (False, 2)


def test_the_cap_covers_every_usage_and_what_was_spent_before_it(penny_provider, declare):
    first = declare("shop.first")
    second = declare("shop.second")
    ask(first)
    writer.set_monthly_cap("0.02")
    ask(second)
    with pytest.raises(AiBudgetExceededError) as raised:
        ask(first)
    assert raised.value.global_cap
    assert only_row(status="rejected").reason == "budget_global"
    assert registry.inactive_reason(second) == "cap_spent"
    writer.set_monthly_cap("0")
    assert attempt(first) == "ok"


def test_what_a_call_did_not_use_is_given_back(provider, usage):
    events = gateway.stream(AiRequest(usage, "Hi"))
    next(events)
    hold = only_row().hold
    assert counted(usage) == (hold, hold)
    cost = list(events)[-1].response.cost
    assert cost < hold
    assert counted(usage) == (cost, 0)


def test_a_cost_above_the_hold_is_recorded_in_full(penny_provider, usage):
    writer.save_usage_setting(usage, monthly_budget="0.02")
    penny_provider.answers(tokens=(10, 500))
    assert ask(usage).cost == Decimal("0.05")
    assert (counted(usage), attempt(usage)) == ((Decimal("0.05"), 0), OVER)


def held_tokens(usage, *args, **kwargs):
    """At $1 per million, a hold reads as a number of tokens."""
    return only_row(pk=ask(usage, *args, **kwargs).log_id).hold * 10**6


def test_the_hold_covers_every_byte_and_the_providers_templates(route, usage):
    route(output_price="0")
    tool = AiToolDefinition("search", "é" * 500, {"type": "object"})
    picture = AiMessage.user("Look", images=[photo(3000, 3000)])
    assert 4000 < held_tokens(usage, "🍵" * 1000) < 4400
    assert held_tokens(usage, "Hi", tools=[tool]) > 1000 + 300
    assert 5000 < held_tokens(usage, [picture]) < 8000


def test_the_hold_stops_at_the_context_size_and_takes_the_dearest_rate(route, usage):
    route(
        output_price="0",
        cache_write_price="1.25",
        context_size=2000,
        long_prompt_tokens=1000,
        long_input_price="2",
        long_output_price="0",
        long_cache_write_price="2.5",
    )
    assert held_tokens(usage, "x" * 5000) == 2000 * Decimal("2.5")


def test_token_classes_are_each_billed_once(route, server, usage):
    route(input_price="2", cache_read_price="0.1", cache_write_price="2.5", output_price="10")
    body = chat_answer(tokens=(3 + 12_304 + 100, 550))
    body["usage"]["prompt_tokens_details"] = {"cached_tokens": 100, "cache_write_tokens": 12_304}
    server.sends_json(body)
    assert ask(usage).cost == Decimal(3 * 2 + 10 + 30_760 + 5500) / 10**6


def test_a_long_prompt_reprices_the_whole_call(route, server, usage):
    route(long_prompt_tokens=100, long_input_price="5", long_output_price="10")
    server.answers(tokens=(100, 10))
    server.answers(tokens=(101, 10))
    assert [ask(usage).cost * 10**6 for _ in range(2)] == [120, 605]


def test_a_connections_uplift_is_in_the_cost(route, usage):
    writer.save_connection(route().connection, price_factor="1.1")
    assert ask(usage).cost == Decimal("0.000022")


def test_a_fraction_of_a_unit_is_rounded_up(route, usage):
    route(input_price="0.00000001", output_price="0")
    assert ask(usage).cost == only_row().cost == Decimal("0.00000001")


def test_a_budget_is_spent_once_it_cannot_pay_a_full_answer(penny_provider, usage):
    writer.save_usage_setting(usage, monthly_budget="0.025")
    ask(usage)
    assert registry.is_active(usage)
    ask(usage)
    assert registry.inactive_reason(usage) == "budget_spent"
    assert attempt(usage, max_output_tokens=50) == "ok"


def test_holds_alone_do_not_make_a_budget_spent(penny_provider, usage):
    writer.save_usage_setting(usage, monthly_budget="0.01")
    with gateway.stream(AiRequest(usage, "Hi")) as events:
        next(events)
        assert (registry.is_active(usage), attempt(usage)) == (True, OVER)


def test_another_currency_counts_through_the_merchants_rate(penny_provider, usage):
    writer.set_currency("EUR")
    assert attempt(usage) == "ok"
    writer.save_usage_setting(usage, monthly_budget="0.01")
    assert (registry.inactive_reason(usage), attempt(usage)) == (
        "no_exchange_rate",
        "InactiveAiUsageError",
    )
    writer.set_exchange_rate("USD", "0.5")
    assert [attempt(usage) for _ in range(2)] == ["ok", OVER]
    assert {row.currency for row in AiUsageLog.objects.filter(status="succeeded")} == {"USD"}


def test_spend_in_two_currencies_shares_one_budget(penny_provider, route, usage):
    ask(usage)
    route(input_price="0", output_price="100", max_output_tokens=100, currency="EUR")
    writer.set_currency("EUR")
    writer.save_usage_setting(usage, monthly_budget="0.03")
    assert registry.inactive_reason(usage) == "no_exchange_rate"
    writer.set_exchange_rate("USD", "2")
    assert [attempt(usage) for _ in range(2)] == ["ok", OVER]


def test_a_month_ends_in_the_shops_zone_and_a_call_stays_in_its_own(penny_provider, usage):
    writer.save_usage_setting(usage, monthly_budget="0.01")
    last_minute_in_paris = datetime(2026, 1, 31, 22, 59, tzinfo=UTC)
    with time_machine.travel(last_minute_in_paris) as clock, timezone.override("Asia/Tokyo"):
        events = gateway.stream(AiRequest(usage, "Hi"))
        next(events)
        assert attempt(usage) == OVER
        clock.shift(timedelta(minutes=2))
        list(events)
        assert attempt(usage) == "ok"
    days = AiDailyTotal.objects.filter(status="succeeded").values_list("day", flat=True)
    assert sorted(days) == [date(2026, 1, 31), date(2026, 2, 1)]


def test_pruning_the_log_moves_no_budget(penny_provider, usage):
    writer.save_usage_setting(usage, monthly_budget="0.01")
    ask(usage)
    AiUsageLog.objects.all().delete()
    assert attempt(usage) == OVER
    assert AiDailyTotal.objects.get(status="succeeded").cost == Decimal("0.01")
