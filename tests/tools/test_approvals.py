from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from aigateway import AiProvenance, InvalidAiArgumentError, tools
from aigateway.models import AiProposal
from aigateway.tools import Change, registry
from tests.shop.models import Product
from tests.tools.fixtures import CHANGE, UPDATE, person, price_of, propose, signed_in

pytestmark = pytest.mark.django_db


@pytest.fixture
def browser(manager):
    return signed_in(manager)


@pytest.fixture
def proposal(manager, sencha):
    return propose(manager, sencha, price="13.50")


class Describe(tools.Action):
    name = "shop.describe"
    permission = CHANGE

    def apply(self, proposal, context):
        Product.objects.filter(pk=proposal.target_id).update(**proposal.after)


def description_of(product, text="Grassy."):
    return Change(product, "Describe it", {"description": ""}, {"description": text})


def test_nothing_changes_until_a_person_approves(context, sencha):
    result = tools.call(UPDATE, {"id": sencha.pk, "price": 13.5}, context)
    assert (result.success, result.data["status"]) == (True, "pending_approval")
    assert price_of(sencha) == 12

    owner = person("owner", CHANGE)
    decision = tools.approve(result.data["proposal"], signed_in(owner))
    owner.delete()

    assert (decision.done, price_of(sencha)) == (True, Decimal("13.50"))
    row = AiProposal.objects.get()
    assert (row.status, row.proposed_by, row.decided_by) == ("applied", "manager", "owner")
    assert row.decided_at >= row.created_at


def test_a_decision_is_final(proposal, browser, sencha):
    assert tools.reject(proposal, browser, "Too dear.\0").done
    again = tools.approve(proposal, browser)
    assert (again.done, again.message) == (
        False,
        "Nothing was done, because its status is “Rejected”.",
    )
    assert (again.proposal.reason, price_of(sencha)) == ("Too dear.\ufffd", 12)


def test_stale_data_fails_with_a_reason(proposal, browser, sencha):
    Product.objects.update(price=15)
    decision = tools.approve(proposal, browser)
    assert (decision.done, decision.proposal.status, price_of(sencha)) == (False, "failed", 15)
    assert decision.message == "This has changed since it was proposed: price."


def test_an_edit_to_another_field_is_kept(proposal, browser):
    Product.objects.update(stock=7)
    assert tools.approve(proposal, browser).done
    assert Product.objects.values_list("price", "stock").get() == (Decimal("13.50"), 7)


def test_a_deleted_target_fails_with_a_reason(proposal, browser, sencha):
    sencha.delete()
    assert tools.approve(proposal, browser).message == "Its target no longer exists."


def test_what_was_not_shown_is_not_applied(context, browser, sencha):
    @dataclass
    class Margin:
        factor: int

    @tools.declare_tool
    class Reprice(tools.WriteTool):
        name = "shop_reprice"
        description = "Prices."
        permission = CHANGE
        input_schema = Margin

        def propose(self, arguments, context):
            tea = Product.objects.latest("pk")
            return Change(tea, "Reprice", {}, {"price": tea.cost * arguments.factor})

        def apply(self, proposal, context):
            Product.objects.update(price=proposal.after["price"])

    def propose():
        return tools.call("shop_reprice", {"factor": 4}, context).proposal

    old = propose()
    Product.objects.update(cost=5)
    assert (tools.approve(old, browser).done, price_of(sencha)) == (False, 12)
    assert (tools.approve(propose(), browser).done, price_of(sencha)) == (True, 20)
    old = propose()
    Product.objects.create(name="Bancha", price=9, cost=5)
    assert tools.approve(old, browser).message == "Its arguments now point to another record."


def test_a_tools_proposal_expires(manager, browser, sencha, configure):
    day = propose(manager, sencha, price=13)
    configure(PROPOSAL_LIFETIME_HOURS=48)
    two_days = propose(manager, sencha, stock=4)
    with time_machine.travel(timezone.now() + timedelta(hours=24, seconds=1)):
        late = tools.approve(day, browser)
        assert (late.done, late.proposal.status) == (False, "expired")
        assert list(tools.queue(browser).filter(status="pending")) == [two_days]
    assert price_of(sencha) == 12


def test_of_many_each_is_decided_on_its_own(manager, browser, sencha):
    first = propose(manager, sencha, price=13)
    stale = propose(manager, sencha, description="Grassy.")
    Product.objects.update(description="Sweet.")
    last = propose(manager, sencha, stock=3)
    decisions = tools.approve_many([first, stale, uuid4(), "nonsense", last, first], browser)
    assert [each.done for each in decisions] == [True, False, False, False, True, False]
    assert Product.objects.values_list("price", "stock").get() == (13, 3)
    waiting = [propose(manager, sencha, stock=4), propose(manager, sencha, price=5)]
    assert [each.done for each in tools.reject_many([*waiting, first], browser)] == [1, 1, 0]


@pytest.mark.parametrize(
    ("ending", "words"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: transaction.set_rollback(True), "rolled back")],
)
def test_a_change_that_breaks_halfway_is_undone(browser, sencha, ending, words):
    class Breaks(Describe):
        def apply(self, proposal, context):
            super().apply(proposal, context)
            ending()

    proposal = tools.submit(tools.declare_action(Breaks()), description_of(sencha))
    decision = tools.approve(proposal, browser)
    assert (decision.proposal.status, Product.objects.get().description) == ("failed", "")
    assert words in decision.message


def test_a_jobs_proposal_waits_for_ever_with_its_mark(browser, sencha):
    mark = AiProvenance("shop.writer", "small", timezone.now().replace(microsecond=0), uuid4())
    job = tools.declare_action(Describe())
    change = description_of(sencha, "Grassy\0")
    tools.submit(job, change, provenance=mark, extra={"cost": Decimal("0.01")})
    with time_machine.travel(timezone.now() + timedelta(days=400)):
        proposal = tools.approve(tools.queue(browser).get(), browser).proposal
    assert (AiProvenance.from_stored(proposal.provenance), proposal.extra) == (
        mark,
        {"cost": "0.01"},
    )
    assert Product.objects.get().description == proposal.after["description"] == "Grassy\ufffd"


def test_a_job_never_overwrites_what_a_person_wrote(browser, sencha):
    proposal = tools.submit(tools.declare_action(Describe()), description_of(sencha))
    Product.objects.update(description="Mine.")
    assert tools.approve(proposal, browser).proposal.status == "failed"
    assert Product.objects.get().description == "Mine."


def test_a_key_is_proposed_once(sencha):
    job = tools.declare_action(Describe())
    assert tools.find(job, "a") is None
    first = tools.submit(job, description_of(sencha), key="a")
    again = tools.submit(job, description_of(sencha, "Other."), key="a")
    assert (again, again.after, tools.find(job, "a")) == (first, first.after, first)
    assert tools.submit(job, description_of(sencha), key="A") != first


def test_an_action_must_be_declared(sencha):
    with pytest.raises(InvalidAiArgumentError, match="declare_action"):
        tools.submit(Describe(), description_of(sencha))
    with pytest.raises(InvalidAiArgumentError, match="takes an instance"):
        tools.declare_action(Describe)


def test_a_proposal_whose_tool_is_gone_can_only_be_rejected(proposal, browser):
    del registry.declared[UPDATE]
    assert tools.approve(proposal, browser).proposal.status == "pending"
    assert tools.reject(tools.queue(browser).get(), browser).done


def test_an_obstacle_is_told_in_advance_and_changes_nothing(manager, sencha):
    proposal = propose(manager, sencha, price=13)
    browser = signed_in(manager)
    assert tools.obstacle(proposal, browser) == ""

    Product.objects.update(price=15)

    assert tools.obstacle(proposal, browser) == "This has changed since it was proposed: price."
    assert (tools.queue(browser).get().status, price_of(sencha)) == ("pending", 15)


def test_a_batch_that_is_out_of_time_still_decides_one(manager, sencha):
    proposals = [propose(manager, sencha, price=13), propose(manager, sencha, stock=3)]

    (decision,) = tools.approve_many(proposals, signed_in(manager), seconds=0)

    assert (decision.proposal, decision.done) == (proposals[0], True)
    assert Product.objects.values_list("price", "stock").get() == (13, 0)
