"""A usage's status follows what its calls meet, and not only its settings."""

import pytest

from aigateway import InvalidAiArgumentError
from aigateway.calls import fallback
from aigateway.services import probes, writer
from tests.admin.pages import ASSISTANT, CONNECTIONS, CONSUMPTION, LOG, OVERVIEW, TRY, USAGES
from tests.calls import ask, attempt
from tests.loopback import LoopbackProvider, Reply

WRITER = f"{USAGES}shop.writer/change/"


@pytest.fixture
def spare(provider, connection, connect):
    """The fast tier's own server is down, and its dearer fallback is not."""
    fallback.streaks.clear()
    provider.default = lambda request: Reply(["{}"], 503, {"retry-after": "0"})
    with LoopbackProvider() as server:
        other = connect("openai_compatible", code="spare", title="Spare", base_url=server.url)
        own = connection.own_models.get()
        model = writer.save_model(
            connection=other,
            name="small",
            input_price="100",
            output_price="100",
            capabilities=own.capabilities,
        )
        writer.assign_tier("fast", connection, own, fallback_connection=other, fallback_model=model)
        yield server


def test_refusals_short_of_the_budget_show_until_it_is_raised(visit, provider, usage):
    writer.save_usage_setting(usage, monthly_budget="0.004", max_output_tokens=10)
    ask(usage)
    assert attempt(usage, system="x" * 5000) == "AiBudgetExceededError"

    for url in (USAGES, OVERVIEW):
        page = visit(url)
        assert "more than the 0.004 USD left of its monthly budget" in page
        assert f"{WRITER}#id_monthly_budget" in page.links
    assert "Status Calls are refused" in visit(WRITER)

    writer.save_usage_setting(usage, monthly_budget="1")
    assert "Status Running" in visit(WRITER)


def test_a_rejected_key_shows_until_a_test_passes(visit, provider, connection, usage):
    provider.fails(401)
    attempt(usage)

    page = visit(WRITER)
    assert "Calls of shop.writer are failing" in page
    assert "did not accept the key" in page
    assert page.follow("Fix this").url == f"{CONNECTIONS}{connection.pk}/change/"
    assert "Status Calls are failing" in visit(f"{USAGES}core.guardrail_topic/change/")

    provider.sends_json({"data": []})
    probes.test_connection(connection)
    assert "Status Running" in visit(WRITER)


def test_a_key_that_failed_its_test_shows_before_any_call(visit, provider, connection, usage):
    provider.fails(401)
    probes.test_connection(connection)
    assert "Status Calls are failing" in visit(WRITER)

    ask(usage)
    assert "Status Running" in visit(WRITER)


def test_one_failure_is_an_accident_and_three_are_not(visit, provider, usage):
    seen = []
    for _ in range(3):
        provider.fails(400)
        attempt(usage)
        seen.append("Status Running" in visit(WRITER))
    ask(usage)

    assert seen == [True, True, False]
    assert "Status Running" in visit(WRITER)


def test_a_daily_limit_of_zero_shows_and_leads_to_that_limit(visit, provider):
    writer.save_usage_setting("shop.assistant", monthly_budget="5", daily_budget_per_person="0")
    field = f"{ASSISTANT}#id_daily_budget_per_person"

    assert "daily limit per person is too small" in visit(USAGES)
    assert field in visit(USAGES).links
    assert field in visit(TRY, usage="shop.assistant").submit(message="Which tea?").links


def test_a_fallback_too_dear_for_what_is_left_shows(visit, spare, usage):
    writer.save_usage_setting(usage, monthly_budget="0.05")

    attempt(usage)

    assert "“Loopback” is failing, so calls go to the fallback. A call could" in visit(USAGES)


def test_the_connection_of_a_fallback_is_named(visit, spare, usage):
    assert "Connection Spare Fallback" in visit(TRY, usage=usage.id).submit(message="Which tea?")
    assert "small · Spare" in visit(LOG)
    assert "Connection “Loopback”: The provider is down" in visit(LOG)
    assert "small (OpenAI-compatible server) Spare 0.0015 USD" in visit(CONSUMPTION, by="model")


def test_a_title_is_shown_before_the_id(visit, provider, declare):
    ask(declare(title="Tea <notes>"))

    for url in (USAGES, WRITER, TRY, LOG, CONSUMPTION):
        assert "Tea <notes> (shop.writer)" in visit(url), url
    with pytest.raises(InvalidAiArgumentError, match="title"):
        declare("shop.other", title=3)
