"""Run by `test_project.py`, under this folder's settings."""

import json
from decimal import Decimal

import pytest
from django.apps import apps
from django.core import checks
from django.test import Client

from aigateway import bulk, mcp, tools
from aigateway.contrib.oscar.apps import check_position
from aigateway.contrib.oscar.descriptions import job
from aigateway.models import AiBulkRun, AiProposal
from aigateway.services import writer
from aigateway.testing import ScriptedAi
from tests.mcp.peers import Peer
from tests.oscar.shop import ALL_PARTNERS, MARKS, PRICING, approve, browser, call, column, person

pytest_plugins = ["tests.oscar.shop"]
pytestmark = MARKS


def test_the_project_passes_the_checks_unless_the_app_is_misplaced(monkeypatch):
    assert [each for each in checks.run_checks() if "aigateway" in str(each)] == []
    monkeypatch.setattr(apps, "app_configs", dict(reversed(apps.app_configs.items())))
    assert [each.id for each in check_position()] == ["aigateway.W201"]


def test_the_catalogue_shows_only_what_is_on_sale(shop):
    def search(query):
        return column(call("oscar_search_catalogue", audience="public", query=query), "title")

    assert search("") == ["Assam™", "Matcha™", "Sencha™"]
    assert search(" MALTY  assam ") == ["Assam™"]
    assert (search("small"), search("prototype")) == (["Matcha™"], [])
    assert call("oscar_search_catalogue", audience="public", page=10**30).data["data"] == []

    matcha = call("oscar_get_product", audience="public", id=shop.matcha.pk).data
    assert [(v["title"], v["price"]) for v in matcha["variants"]] == [("Small tin™", "24.00")]
    assert matcha["price"] == "24.00"
    for id in (shop.draft.pk, shop.hidden.pk, 10**30):
        assert "no product" in call("oscar_get_product", audience="public", id=id).error


@pytest.mark.django_db(transaction=True)
def test_a_chat_quotes_each_persons_price_and_offers_orders_once_signed_in(shop, declare):
    declare("shop.assistant", audience="public", transparency="interactive")
    visitors = [(Client(), "12.00", False), (browser(shop.customer), "10.00", True)]
    with ScriptedAi() as script:
        for client, price, has_orders in visitors:
            script.calls_tool("oscar_search_catalogue", {"query": "sencha"})
            script.answers("Here it is.")
            assert b"Here it is." in client.post("/chat/", {"message": "Sencha?"}).getvalue()
            sent = script.requests[-1]
            assert f'"price":"{price}"' in sent.text.replace(" ", "")
            assert ("oscar_my_orders" in str(sent.tools)) == has_orders


def test_a_customer_sees_only_their_own_orders(shop):
    mine = call("oscar_my_orders", shop.customer, "customer")
    assert column(mine, "number") == ["100"]
    assert [line["title"] for line in column(mine, "lines")[0]] == ["Sencha", "Assam"]
    assert call("oscar_my_orders", shop.customer, "public", number=" #100").data["total"] == 1
    assert call("oscar_my_orders", shop.customer, "public", number=200).data["data"] == []
    assert call("oscar_my_orders", None, "public").status == "unknown_tool"
    offer = tools.offer(tools.ToolContext(user=shop.customer, audience="customer"))
    assert offer.names == ["oscar_get_product", "oscar_my_orders", "oscar_search_catalogue"]


def test_a_partner_user_sees_only_their_partners_rows(shop):
    user = person("supplier", "partner.dashboard_access", partner=shop.west)
    stock = call("oscar_search_partner_stock_record", user, "customer")
    assert column(stock, "partner_sku") == ["Assam"]
    lines = call("oscar_search_partner_order_line", user, "customer")
    assert column(lines, "title") == ["Assam", "Assam"]
    assert "example.com" not in json.dumps(lines.data)

    shop.west.users.clear()
    assert call("oscar_search_partner_stock_record", user, "customer").data["data"] == []


@pytest.mark.parametrize("noun", ["stock_record", "order_line"])
def test_a_partners_tools_show_nothing_to_staff_without_a_partner(shop, noun):
    clerk = person("clerk", "partner.dashboard_access", is_staff=True)
    for user in (clerk, shop.owner):
        assert call(f"oscar_search_partner_{noun}", user, "customer").data["data"] == []


def test_seeing_every_partners_rows_takes_a_permission(shop):
    clerk = person("clerk", "order.view_order", ALL_PARTNERS, is_staff=True)
    assert column(call("oscar_search_order", clerk), "number") == ["100", "200"]
    assert call("oscar_search_stock_record", clerk).status == "unknown_tool"
    offer = tools.offer(tools.ToolContext(user=clerk), only=["oscar_search_order"])
    assert offer.risks == {"private_data", "untrusted_content"}

    clerk = person("seller", "order.view_order", partner=shop.east, is_staff=True)
    assert column(call("oscar_search_order", clerk), "number") == ["100"]
    assert column(call("oscar_search_order_line", clerk), "title") == ["Sencha"]


def test_leaving_a_partner_opens_no_other_partners_rows(shop):
    rights = [*PRICING, "order.view_order", "catalogue.change_product"]
    former = person("former", *rights, partner=shop.west, is_staff=True)
    proposal = call("oscar_propose_price", shop.owner, id=shop.record.pk, price=0).proposal
    shop.west.users.remove(former)

    approve(former, proposal)

    assert shop.sencha.stockrecords.get().price == 10
    for noun in ("stock_record", "order", "order_line"):
        assert call(f"oscar_search_{noun}", former).data["data"] == []
    assert not job.targets(tools.ToolContext(user=former)).exists()
    assert not job.targets(tools.ToolContext()).exists()

    approve(person("manager", *PRICING, ALL_PARTNERS, is_staff=True), proposal)
    assert shop.sencha.stockrecords.get().price == 0


@pytest.mark.django_db(transaction=True)
def test_a_price_proposed_over_mcp_changes_once_someone_in_reach_approves(shop):
    writer.set_mcp_enabled(True)
    secret = mcp.create_token(shop.owner, "Laptop", [*PRICING, "catalogue.view_product"])
    peer = Peer(secret, "2025-11-25")
    [found] = peer.call("oscar_search_catalogue", query="sencha")["structuredContent"]["data"]
    assert found["price"] == "10.00"
    [record] = peer.call("oscar_search_stock_record", query="sencha")["structuredContent"]["data"]
    peer.call("oscar_propose_price", id=record["id"], price=" 12,5 ")

    rival = person("rival", *PRICING, partner=shop.west, is_staff=True)
    assert "no stock record" in call("oscar_propose_price", rival, id=record["id"], price=1).error
    for user, price in ((rival, "10.00"), (shop.owner, "12.50")):
        approve(user, AiProposal.objects.get())
        shop.record.refresh_from_db()
        assert shop.record.price == Decimal(price)


@pytest.mark.parametrize("price", [-1, "1,250", "12.345", "free", 1e30, None])
def test_a_wrong_price_is_not_proposed(shop, price):
    assert "price" in call("oscar_propose_price", shop.owner, id=shop.record.pk, price=price).error
    assert not AiProposal.objects.exists()


def test_the_present_price_is_not_proposed(shop):
    result = call("oscar_propose_price", shop.owner, id=shop.record.pk, price=10)
    assert "Nothing would change" in result.error


def test_a_price_is_not_applied_in_another_currency(shop):
    proposal = call("oscar_propose_price", shop.owner, id=shop.record.pk, price=12).proposal
    shop.sencha.stockrecords.update(price_currency="JPY")
    approve(shop.owner, proposal)
    assert (AiProposal.objects.get().status, shop.sencha.stockrecords.get().price) == ("failed", 10)


def test_a_description_is_sanitized_and_marked_until_a_person_rewrites_it(shop, client):
    def page(description=None):
        if description:
            type(shop.sencha).objects.filter(pk=shop.sencha.pk).update(description=description)
        return client.get(shop.sencha.get_absolute_url()).text

    selection = {"action": "ai_bulk_oscar.descriptions", "_selected_action": [shop.sencha.pk]}
    with ScriptedAi() as script:
        script.answers(
            {"description": "<p onclick=x()>A fresh, grassy thé.</p><script>x()</script>"}
        )
        browser(shop.owner).post("/admin/catalogue/product/", selection)
        bulk.start(run := AiBulkRun.objects.get())
        bulk.work(run)
        assert "Title: Sencha™" in script.requests[0].text
    assert "grassy" not in page()

    approve(shop.owner, AiProposal.objects.get())
    published = page()
    assert "<p>A fresh, grassy thé.</p>" in published
    assert "<script>x()" not in published
    assert "Content generated by an AI" in published
    assert 'data-ai-generated="true"' in page("<p>A fresh,\r\ngreen th&eacute;.</p>")
    assert "data-ai-generated" in page("<p>Grassy thé from Uji.</p>")
    # The same words by chance are not the same text.
    assert "data-ai-generated" not in page("<p>Picked fresh, our thé is sweet.</p>")
    assert "data-ai-generated" not in page("<p>Steamed in Shizuoka.</p>")


def test_a_partners_staff_describe_and_approve_only_its_products(shop):
    products = type(shop.sencha).objects
    products.update(description="")
    east, west = (
        person(partner.name, "catalogue.change_product", partner=partner, is_staff=True)
        for partner in (shop.east, shop.west)
    )
    everything = list(products.values_list("pk", flat=True))
    selection = {"action": "ai_bulk_oscar.descriptions", "_selected_action": everything}
    with ScriptedAi() as script:
        browser(east).post("/admin/catalogue/product/", selection)
        for _ in range(3):
            script.answers({"description": "<p>Grassy.</p>"})
        bulk.start(run := AiBulkRun.objects.get())
        bulk.work(run)
    proposals = {int(each.target_id): each for each in AiProposal.objects.all()}
    assert proposals.keys() == {shop.sencha.pk, shop.matcha.pk, shop.draft.pk}

    for user, theirs in ((west, False), (east, True)):
        assert ("Sencha" in browser(user).get("/admin/aigateway/aiproposal/").text) == theirs
        page = browser(user).get(f"/admin/aigateway/bulk/{run.pk}/")
        assert page.status_code == (200 if theirs else 404)
        approve(user, proposals[shop.sencha.pk])
        assert products.filter(description="<p>Grassy.</p>").exists() == theirs
    editor = person("editor", "catalogue.change_product", ALL_PARTNERS, is_staff=True)
    assert bulk.runs_open_to(editor).exists()
