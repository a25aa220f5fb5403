from decimal import Decimal

import pytest

from aigateway import AiCostCeilingError, AiRequest, InactiveAiUsageError
from aigateway.agent import AgentRun
from aigateway.calls.call import Call
from aigateway.calls.ceiling import CostCeiling
from aigateway.calls.runtime import SYNC, finish
from aigateway.services import writer
from tests.agent.scripts import Model, call
from tests.calls import counted, in_threads, only_row


@pytest.fixture
def dear_model(server, route):
    """Each call holds $0.01, and costs $0.0005."""
    route(input_price="0", output_price="100", max_output_tokens=100)
    return Model(server)


def test_a_call_that_could_cross_the_ceiling_is_not_made(dear_model, new_run, helper, run_it):
    dear_model.says(*map(call, "abcde"))
    run = new_run(max_cost="0.011")

    with pytest.raises(AiCostCeilingError, match=r"0\.011 USD"):
        run_it(run)

    assert (len(dear_model.sent), run.turns, run.ending) == (3, 3, "failed")
    assert counted(helper) == (run.cost, 0) == (Decimal("0.0015"), 0)
    assert only_row(status="rejected").reason == "cost_ceiling"


@pytest.mark.django_db(transaction=True)
def test_calls_at_once_share_one_ceiling(penny_provider, usage):
    ceiling = CostCeiling("0.03")
    penny_provider.delay = 0.1

    def attempt():
        request = AiRequest(usage, "Which tea?")
        try:
            return finish(Call(request, SYNC, http_request=None, ceiling=ceiling).response()).cost
        except AiCostCeilingError:
            return 0

    assert sum(in_threads(attempt, 8)) == ceiling.cost == Decimal("0.03")
    assert len(penny_provider.requests) == 3


def test_a_ceiling_in_another_currency_needs_its_rate(penny_provider, usage):
    def ask(ceiling):
        finish(Call(AiRequest(usage, "Hi"), SYNC, http_request=None, ceiling=ceiling).response())

    with pytest.raises(InactiveAiUsageError, match="exchange rate"):
        ask(CostCeiling("1", "EUR"))
    writer.set_exchange_rate("EUR", "1.25")
    ask(ceiling := CostCeiling("1", "EUR"))
    assert (ceiling.cost, ceiling.currency) == (Decimal("0.008"), "EUR")


def test_a_model_in_a_currency_without_a_rate_still_runs(server, route, usage):
    route(currency="EUR")
    run = AgentRun(AiRequest(usage, "Hi")).complete()
    assert (run.cost, run.currency) == (Decimal("0.00002"), "EUR")
