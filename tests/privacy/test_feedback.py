"""Ratings: from code, from thumbs and from decisions, and the figures that they add up to."""

from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from aigateway import AiRequest, pagination, tools
from aigateway.agent import AgentRun
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.models import AiFeedback, AiUsageLog
from aigateway.services import feedback, gateway, maintenance, writer
from tests.admin import pages
from tests.agent.scripts import call
from tests.privacy.site import exchanges, rate, say
from tests.tools.fixtures import UPDATE, signed_in

pytestmark = [pytest.mark.urls("tests.privacy.site"), pytest.mark.usefixtures("storing")]


def ratings(*fields):
    return list(AiFeedback.objects.order_by("pk").values_list(*fields))


def logged(model="small", version="", **fields):
    now = timezone.now()
    usual = {"status": "succeeded", "cost": Decimal("0.01"), "latency_milliseconds": 100}
    return AiUsageLog.objects.create(
        id=uuid4(),
        created_at=now,
        day=now.date(),
        usage_id="shop.assistant",
        currency="USD",
        model=model,
        instructions_version=version,
        **usual | fields,
    )


def test_a_person_rates_a_call_once_and_can_change_their_mind(provider, usage, ada, manager):
    log_id = gateway.complete(AiRequest(usage, "Which tea?")).log_id

    feedback.record(log_id, good=False, comment="Too long", user=ada)
    feedback.record(str(log_id), good=True, comment=" Fine\0 ", user=ada)
    feedback.record(log_id, good=False, user=manager)
    feedback.record(log_id, good=False)
    feedback.record(log_id, good=True)

    assert ratings("good", "comment") == [(True, "Fine\ufffd"), (False, ""), (True, "")]


@pytest.mark.parametrize(
    "wrong",
    [
        {"log_id": uuid4()},
        {"log_id": "x"},
        {"good": "no"},
        {"comment": "x" * 2001},
        {"user": "ada"},
    ],
)
def test_a_bad_rating_is_refused_by_name(wrong):
    with pytest.raises(InvalidAiArgumentError) as refusal:
        feedback.record(**{"log_id": logged().pk, "good": True, **wrong})

    assert [refusal.value.field] == list(wrong)
    assert not ratings()


def test_a_visitor_rates_their_own_answer_and_nobody_elses(client, model, stock):
    writer.save_usage_setting("shop.assistant", store_prompts=False)
    model.says(call(), "Seven.")
    exchange = dict(say(client, markdown="true"))["exchange"]["id"]

    assert rate(Client(), "bad", exchange).status_code == 404
    assert rate(client, "awful").status_code == 400
    assert [rate(client, each, exchange).status_code for each in ("good", "bad")] == [204, 204]

    assert ratings("log_id", "good") == [
        (AiUsageLog.objects.get(finish_reason="completed").pk, False)
    ]
    assert exchanges(client)[0]["rating"] == "bad"


def test_the_assistant_has_thumbs_too(admin_client, server, route):
    for tier in ("fast", "standard", "advanced"):
        route(tier=tier)
    url = f"{pages.ROOT}/assistant/chat/"
    say(admin_client, url=url)

    rate(admin_client, "good", url=url)

    assert ratings("log_id", "good") == [(AiUsageLog.objects.get().pk, True)]


@pytest.fixture
def proposed(model, declare, manager, sencha):
    """The proposals of one call, one for each of `changes`."""

    def proposed(*changes):
        model.says([(UPDATE, {"id": sencha.pk, **each}) for each in changes], "Proposed.")
        request = AiRequest(declare("shop.staff", audience="admin"), "Change it")
        return AgentRun(request, user=manager).complete().proposals

    return proposed


@pytest.mark.parametrize(
    ("decide", "expected"),
    [
        (tools.approve, (True, "approved")),
        (lambda *both: tools.approve(*both, {"description": "Sweet."}), (False, "edited")),
        (tools.reject, (False, "rejected")),
    ],
)
def test_a_decision_rates_the_call_that_proposed(proposed, manager, decide, expected):
    (proposal,) = proposed({"description": "Grassy."})

    assert decide(proposal, signed_in(manager)).done
    assert not tools.reject(proposal, signed_in(manager)).done

    call_id = AiUsageLog.objects.get(finish_reason="tool_calls").pk
    assert ratings("log_id", "good", "source") == [(call_id, *expected)]


def test_approving_one_proposal_does_not_excuse_another_of_the_same_call(proposed, manager):
    first, second = proposed({"description": "Grassy."}, {"stock": 3})

    tools.reject(first, signed_in(manager))
    assert tools.approve(second, signed_in(manager)).done

    assert ratings("good") == [(False,)]


def test_a_usages_page_adds_up_by_model_and_version(visit, staff, ada, manager):
    liked = logged(latency_milliseconds=300, cost=Decimal("0.05"))
    disputed = logged(finish_reason="max_tokens")
    logged(status="failed", latency_milliseconds=9000)
    logged(status="aborted")
    logged(status="pending")
    logged("", status="rejected")
    logged(version="0123456789ab")
    logged("large")
    for each, user, good in [(liked, ada, True), (disputed, ada, True), (disputed, manager, False)]:
        feedback.record(each.pk, good=good, comment="Cut short", user=user)

    page = visit(pages.ASSISTANT)

    figures = "4 0.02 USD 0.08 USD in all 200 ms 2 answers 25% 1 of 4 25% 1 of 4 50% 1 of 2"
    assert figures in page
    assert page.text.count("1 0.01 USD 0.01 USD in all 100 ms 1 answer 0% 0 of 1") == 2
    calls = [url for url in page.follow("See the badly rated calls").links if "/change/" in url]
    assert calls == [f"{pages.LOG}{disputed.pk}/change/"]
    assert "Cut short" in visit(calls[0])
    assert "Cut short" not in pages.visit(staff("view_aiusagelog"), calls[0])
    assert "How its calls went" not in pages.visit(staff("view_aiusagesetting"), pages.ASSISTANT)


def test_the_figures_read_only_so_many_calls_and_say_so(visit, monkeypatch):
    monkeypatch.setattr(pagination, "MOST_SCANNED", 2)
    for model in ("retired", "small", "small"):
        logged(model)

    newest = visit(pages.ASSISTANT, until="soon")
    older = newest.follow("Older")

    assert "These figures go back to" in newest
    assert ("0 of 2" in newest, "retired" in newest) == (True, False)
    assert ("0 of 2" in older, "retired" in older) == (False, True)


def test_ratings_are_pruned_with_their_calls(configure):
    configure(LOG_RETENTION_DAYS=30)
    feedback.record(logged().pk, good=True)
    assert maintenance.purge()["old ratings"] == 0

    with time_machine.travel(timezone.now() + timedelta(days=31)):
        assert maintenance.purge()["old ratings"] == 1
