"""Intervals, verdicts, matches and repricing, against values worked out by other means."""

from datetime import date, timedelta
from decimal import Decimal

import pytest

from aigateway.bulk.comparing import judging
from aigateway.bulk.comparing.matching import matches
from aigateway.bulk.comparing.repricing import Traffic, repriced
from aigateway.bulk.comparing.statistics import Contest, Share
from aigateway.ledger import clock
from aigateway.models import AiDailyTotal, AiModel, AiReplay
from aigateway.services import writer
from aigateway.values import AiTokenUsage
from tests.comparing.models import compare


@pytest.mark.parametrize(
    ("count", "total", "low", "high"),
    [
        # The roots of (count/total - p)² = 1.96² p (1 - p) / total.
        (8, 10, 0.4902, 0.9433),
        (81, 263, 0.2553, 0.3662),
        (0, 20, 0, 0.1611),
        (20, 20, 0.8389, 1),
        (1, 29, 0.0061, 0.1718),
        (0, 0, 0, 1),
    ],
)
def test_a_share_has_wilsons_interval(count, total, low, high):
    assert Share(count, total).interval == pytest.approx((low, high), abs=0.00005)


def test_percentages_are_rounded_outwards():
    assert Share(8, 10).percents == (49, 95)
    assert Share(20, 20).percents == (83, 100)


@pytest.mark.parametrize(
    ("wins", "losses", "ties", "chance", "verdict"),
    [
        (5, 0, 0, 2 / 32, "too_few"),
        (6, 0, 0, 2 / 64, "better"),
        (1, 9, 30, 2 * 11 / 1024, "worse"),
        (8, 2, 0, 2 * 56 / 1024, "too_few"),
        (0, 0, 0, 1, "too_few"),
        # With no difference in n cases, a lead is at most 3.84 / (n + 3.84).
        (0, 0, 34, 1, "too_few"),
        (0, 0, 35, 1, "same"),
        (500, 500, 0, 1, "same"),
    ],
)
def test_a_verdict_needs_enough_cases(wins, losses, ties, chance, verdict):
    contest = Contest(wins, losses, ties)
    assert (contest.chance, contest.verdict) == (pytest.approx(chance), verdict)


@pytest.mark.parametrize(
    ("answer", "expected", "agree"),
    [
        (" **Green**.\n", "green", True),
        ("the\u0301 vert", "Thé  vert", True),
        ("12.50", "12,5", True),
        ("1,250.50", "1 250,5", True),
        ('{"kind": "Green"}', "green", True),
        ('{"kind": "green", "sure": true}', '{"sure":true}', True),
        ('{"sure": true}', "TRUE", True),
        ("not green", "green", False),
        ("1,000", "1", False),
        (".5", "5", False),
        ("-5", "5", False),
        ('{"kind": "green"}', '{"kind": "green", "sure": true}', False),
        ("[1, 2]", "[2, 1]", False),
    ],
)
def test_only_the_way_of_typing_is_overlooked(answer, expected, agree):
    assert matches(answer, expected) is agree


@pytest.mark.parametrize(
    ("shown_first", "shown_second", "margin"),
    [
        ("FIRST", "The second.", 1),
        ("Second, since the first is wrong", "first", -1),
        ("FIRST", "FIRST", 0),
        ("FIRST", "TIE", 0),
        ("Either the first or the second", "SECOND", None),
    ],
)
def test_a_preference_must_survive_the_swap(shown_first, shown_second, margin):
    assert judging.margin(shown_first, shown_second) == margin


def test_cached_tokens_and_long_prompts_are_repriced_call_by_call():
    model = AiModel(provider="openai_compatible", long_prompt_tokens=5000)
    model.input_price = Decimal(2)
    model.output_price = Decimal(8)
    model.cache_read_price = Decimal("0.5")
    model.long_input_price = Decimal(4)
    day = date(2026, 1, 1)
    month = Traffic(day, day, 1000, AiTokenUsage(2_000_000, 500_000, 1_000_000))
    pair = (
        AiReplay(input_tokens=150, output_tokens=40),
        AiReplay(input_tokens=100, output_tokens=80),
    )

    # 1.5 million fresh tokens at 2, as many cached at 0.50, and 250,000 written at 8.
    assert repriced(month, model.prices(), [pair]) == Decimal("5.75")


def test_last_months_traffic_is_repriced_in_the_budgets_currency(sorter, usage):
    first = clock.today().replace(day=1)
    for day in (first - timedelta(40), first - timedelta(1), first):
        AiDailyTotal.objects.create(
            day=day,
            usage_id=usage.id,
            currency="USD",
            status="succeeded",
            count=4000,
            input_tokens=3_000_000,
            output_tokens=1_000_000,
        )
    # 3 x 1 + 1 x 2, and for the model that writes twice as much, 3 x 0.1 + 2 x 0.2.
    costs = [each.monthly_cost for each in compare(usage).candidates]
    assert costs == [Decimal(5), Decimal("0.7")]

    writer.set_currency("EUR")
    writer.set_exchange_rate("USD", "0.8")
    cheap = compare(usage).candidates[1]
    assert (cheap.monthly_cost, cheap.currency) == (Decimal("0.56"), "EUR")
