"""The tools and the job on products and stock. Run by `test_project.py`."""

import pytest
from oscar.apps.catalogue.categories import create_from_breadcrumbs

from aigateway.contrib.oscar.descriptions import job
from aigateway.models import AiProposal
from aigateway.testing import ScriptedAi
from tests.oscar.shop import MARKS, approve, call, column, create

pytest_plugins = ["tests.oscar.shop"]
pytestmark = MARKS


@pytest.fixture
def sizes(shop):
    """Gyokuro's variants, which have no title. The first is the dearest, and is sold out."""
    parent = shop.product("Gyokuro", structure="parent", description="<p>Shaded.</p>")
    size = create("catalogue.ProductAttribute", product_class=shop.tea, name="Size", code="size")
    variants = {}
    for value, price, number in (("500g", "90.00", 0), ("100 g", "30.00", 5), ("50g", "20.00", 5)):
        child = shop.product("", structure="child", parent=parent)
        variants[value] = child
        size.save_value(child, value)
        stock = {"partner_sku": value, "price": price, "num_in_stock": number}
        create("partner.StockRecord", product=child, partner=shop.east, **stock)
    return variants


def search(query):
    found = column(call("oscar_search_catalogue", audience="public", query=query), "title")
    return [title.removesuffix("™") for title in found]


def test_variants_come_with_what_sets_them_apart(sizes):
    child = sizes["50g"]
    parent = call("oscar_get_product", audience="public", id=child.parent_id).data
    assert [each["attributes"] for each in parent["variants"]] == [{"Size": s} for s in sizes]
    assert (
        call("oscar_get_product", audience="public", id=child.pk).data["description"] == "Shaded."
    )
    [sheet] = job.prompt(child.parent).untrusted_contents
    assert "Gyokuro™ (Size: 100 g); Gyokuro™ (Size: 50g)" in sheet.text


def test_a_parents_prices_are_those_that_can_be_bought(sizes):
    def offer():
        [found] = call("oscar_search_catalogue", audience="public", query="gyokuro").data["data"]
        return found["price"], found["highest_price"], found["can_be_bought"]

    assert offer() == ("24.00", "36.00", True)
    for variant in sizes.values():
        variant.stockrecords.update(num_in_stock=0)
    assert offer() == ("24.00", "108.00", False)


def test_a_search_finds_what_a_shopper_means_and_puts_the_best_first(shop, sizes):
    text = '<p class="lead">Milk &amp; cr&egrave;me, 1100g of l\u2019&oelig;uf. C++ (Grüntee)</p>'
    shop.product("Biscuit", description=text)
    shop.product("CRÈME brûlée")
    shop.product("Écrémeuse")
    shop.product("Чай 抹茶")
    shop.assam.categories.add(create_from_breadcrumbs("Boissons > Thés > Noirs"))
    secret = create_from_breadcrumbs("Clearance")
    secret.is_public = False
    secret.save()
    shop.sencha.categories.add(secret)
    pot = create("catalogue.ProductClass", name="Kettle")
    create("catalogue.Product", title="Tetsubin", product_class=pot)

    expected = {
        ("100g", "100 G", "gyokuro 50g,"): ["Gyokuro"],
        ("boissons", "thes noirs"): ["Assam"],
        ("kettle",): ["Tetsubin"],
        ("creme", "Crème", "cre\u0300me"): ["CRÈME brûlée", "Écrémeuse", "Biscuit"],
        ("l'oeuf", "œuf", "c++", "gruntee", "milk &"): ["Biscuit"],
        ("чай", "抹茶"): ["Чай 抹茶"],
        ("amp", "lead", "egrave", "clearance", "a[\\^$*]-", "9" * 50): [],
    }
    for queries, titles in expected.items():
        assert {query: search(query) for query in queries} == dict.fromkeys(queries, titles)
    assert "at most" in call("oscar_search_catalogue", audience="public", query="e" * 61).error


def test_a_description_that_shows_nothing_counts_as_missing(shop):
    blank = ["<p>&nbsp;</p>", " \r\n", '<P class="a"><br /></P>\n<div>\u00a0&#160;</div>']
    written = ['<p><img src="/a.png"></p>', "<p>&nbsp;</p>\n" * 200 + "A", "\nA\n"]
    made = [shop.product("Blend", description=text).pk for text in blank + written]
    assert [row.description for row in job.rows().filter(pk__in=made).order_by("pk")] == blank


def test_a_change_of_stock_is_proposed_and_then_applied(shop):
    def propose(number):
        return call("oscar_propose_stock", shop.owner, id=shop.record.pk, num_in_stock=number)

    for wrong in (-1, 2.5, "+3", "many", 10**30, 5):
        assert propose(wrong).error, wrong
    assert not AiProposal.objects.exists()

    stale = propose(40).proposal
    shop.sencha.stockrecords.update(num_in_stock=4)
    approve(shop.owner, stale)
    assert shop.sencha.stockrecords.get().num_in_stock == 4
    approve(shop.owner, propose(" 40 ").proposal)
    assert shop.sencha.stockrecords.get().num_in_stock == 40

    type(shop.tea).objects.update(track_stock=False)
    assert "does not track" in propose(7).error


def test_a_proposal_names_the_product_the_partner_and_the_currency(shop, sizes):
    record = sizes["50g"].stockrecords.get()
    proposal = call("oscar_propose_price", shop.owner, id=record.pk, price=21).proposal
    assert proposal.summary == "Change the price of “Gyokuro™ (Size: 50g)” from East, in GBP"


@pytest.mark.django_db(transaction=True)
def test_the_chat_links_to_the_products_that_it_names(shop, declare, client):
    declare("shop.assistant", audience="public", transparency="interactive")
    with ScriptedAi() as script:
        script.calls_tool("oscar_search_catalogue", {"query": ""})
        script.answers("Try SENCHA™, or Oolong™.")
        answer = client.post("/chat/", {"message": "A green tea?"}).getvalue().decode()
    assert shop.sencha.get_absolute_url() in answer
    assert shop.assam.get_absolute_url() not in answer
