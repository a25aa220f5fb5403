import pytest
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.models import Session
from django.core.exceptions import PermissionDenied
from django.db.models import Window
from django.db.models.functions import RowNumber
from django.test import RequestFactory
from django.utils import timezone
from rest_framework.request import Request

from aigateway import tools
from aigateway.models import AiProposal
from aigateway.tools import ToolContext, declare_model_tools
from tests.shop.models import Product
from tests.tools.fixtures import CHANGE, person, propose, signed_in

pytestmark = pytest.mark.django_db


def propose_own(owner, product, queryset):
    declare_model_tools(Product, noun="tea", read=["price"], write=["price"], queryset=queryset)
    arguments = {"id": product.pk, "price": 20}
    return tools.call("shop_update_tea", arguments, ToolContext(user=owner)).proposal


def test_deleting_a_row_does_not_show_its_proposals_to_strangers(manager, sencha, admin_user):
    Product.objects.update(author=manager)
    proposal = propose_own(manager, sencha, lambda c: Product.objects.filter(author=c.user))
    sencha.delete()

    people = [person("stranger", CHANGE), manager, admin_user]
    assert [list(tools.queue(signed_in(each))) for each in people] == [[], [proposal], [proposal]]


def test_reach_is_judged_whatever_the_kind_of_key(manager, sencha):
    class Tidy(tools.Action):
        permission = CHANGE
        apply = print

        def __init__(self, rows):
            self.name = f"shop.tidy_{rows.model._meta.model_name}"
            self.rows = rows

        def targets(self, context):
            return self.rows

    def submit(own, *others):
        action = tools.declare_action(Tidy(type(own).objects.filter(pk=own.pk)))
        targets = (own, "Nothing in particular", *others)
        return [tools.submit(action, tools.Change(each, "Tidy", {}, {})) for each in targets][:2]

    sessions = [Session.objects.create(pk=key, expire_date=timezone.now()) for key in "ab"]
    theirs = submit(sencha, Product.objects.create(name="Uji", price=9)) + submit(*sessions)

    assert set(tools.queue(signed_in(manager))) == set(theirs)


def test_a_queryset_that_fails_for_someone_hides_only_its_own_proposals(manager, sencha, caplog):
    shelves = {manager.pk: Product.objects.all()}
    propose_own(manager, sencha, lambda context: shelves[context.user.pk])
    other = propose(manager, sencha, stock=3)

    assert list(tools.queue(signed_in(person("newcomer", CHANGE)))) == [other]
    assert "shop_update_tea could not say" in caplog.text


def test_a_queryset_that_the_database_refuses_hides_only_its_own_proposals(manager, sencha):
    rows = [Product.objects.all()]
    propose_own(manager, sencha, lambda context: rows[-1])
    other = propose(manager, sencha, stock=3)
    rows.append(Product.objects.extra(where=["no_such_column = 1"]))

    assert list(tools.queue(signed_in(manager))) == [other]


def test_a_queryset_of_the_first_rows_reaches_no_later_one(manager, sencha, context):
    first = Product.objects.annotate(rank=Window(RowNumber(), order_by="name")).filter(rank=1)
    proposal = propose_own(manager, sencha, lambda context: first)
    assert list(tools.queue(signed_in(manager))) == [proposal]
    Product.objects.create(name="Assam", price=9)

    assert not tools.call("shop_get_tea", {"id": sencha.pk}, context).data["success"]
    with pytest.raises(PermissionDenied):
        tools.approve(proposal, signed_in(manager))
    assert not tools.queue(signed_in(manager))


def test_only_a_signed_in_administrator_with_the_permission_decides(manager, clerk, sencha):
    proposal = propose(manager, sencha, price=13)

    def without_session(user):
        request = RequestFactory().post("/")
        request.user = user
        return request

    borrowed = signed_in(clerk)
    borrowed.user = manager
    demoted = signed_in(person("demoted", CHANGE))
    assert demoted.user.has_perm(CHANGE)
    demoted.user.user_permissions.clear()
    for request in (
        manager,
        ToolContext(user=manager),
        Request(signed_in(manager)),
        without_session(manager),
        without_session(AnonymousUser()),
        borrowed,
        demoted,
        signed_in(clerk),
        signed_in(person("buyer", CHANGE, is_staff=False)),
        signed_in(person("gone", CHANGE, is_active=False)),
    ):
        for decide in (tools.approve, tools.reject, tools.close):
            with pytest.raises(PermissionDenied):
                decide(proposal, request)
    assert (AiProposal.objects.get().status, list(tools.queue(demoted))) == ("pending", [])


def test_a_tool_cannot_approve(manager, sencha, shop_tool):
    proposal = propose(manager, sencha, price=13)
    browser = signed_in(manager)
    shop_tool(lambda context: tools.approve(proposal, context.request).done, rolled_back=False)
    assert tools.call("shop_probe", {}, ToolContext(request=browser)).status == "failed"
    assert AiProposal.objects.get().status == "pending"
