from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from django.core.exceptions import PermissionDenied
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aigateway import InvalidAiArgumentError, tools
from aigateway.models import AiProposal
from aigateway.tools import ToolContext, declare_model_tools
from tests.shop.models import Product, Tag
from tests.tools.fixtures import CHANGE, GET, SEARCH, UPDATE, person, propose, signed_in

pytestmark = pytest.mark.django_db
EVERY_KIND = ["name", "kind", "price", "stock", "on_sale", "harvested", "launch", "author"]


@pytest.fixture
def teas(sencha, manager):
    assam = Product.objects.create(name="Assam Gold", kind="black", price=9, author=manager)
    Product.objects.create(name="Gold Needle", description="From Assam.", price=30, stock=5)
    assam.tags.set(Tag.objects.create(name=name) for name in ("malty", "morning"))


@pytest.fixture
def tea_tools():
    declare_model_tools(Product, noun="tea", read=EVERY_KIND, write=EVERY_KIND)


def found(context, **arguments):
    return [row["name"] for row in tools.call(SEARCH, arguments, context).data["data"]]


def where(field, operator, value):
    return {"filters": [{"field": field, "operator": operator, "value": value}]}


def test_get_returns_the_listed_fields_and_no_others(context, teas):
    assam = Product.objects.get(name="Assam Gold")
    assert tools.call(GET, {"id": str(assam.pk)}, context).data["data"] == [
        {
            "id": assam.pk,
            "name": "Assam Gold",
            "kind": "black",
            "description": "",
            "price": "9.00",
            "stock": 0,
            "author__username": "manager",
            "tags__name": ["malty", "morning"],
        }
    ]
    assert tools.call(GET, {"id": 0}, context).error == "There is no product with this id."


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({}, ["Sencha", "Assam Gold", "Gold Needle"]),
        ({"query": " gold  ASSAM "}, ["Assam Gold", "Gold Needle"]),
        ({"query": "%"}, []),
        ({"query": "morning"}, ["Assam Gold"]),
        ({"order_by": "-price", "limit": 2.0}, ["Gold Needle", "Sencha"]),
        ({"order_by": "-id", "offset": 2}, ["Sencha"]),
        (where("price", "<=", "12,00"), ["Sencha", "Assam Gold"]),
        (where("name", "=", "sencha "), ["Sencha"]),
        (where("kind", "=", "Black tea"), ["Assam Gold"]),
        (where("tags__name", "contains", "M"), ["Assam Gold"]),
        (where("tags__name", "!=", "malty"), ["Sencha", "Gold Needle"]),
        (where("author__username", "=", None), ["Sencha", "Gold Needle"]),
        (where("author__username", "!=", "manager"), ["Sencha", "Gold Needle"]),
    ],
)
def test_search(context, teas, arguments, names):
    assert found(context, **arguments) == names


@pytest.mark.parametrize(
    "arguments",
    [
        where("author__password", "contains", "md5"),
        where("author__password__startswith", "=", "md5"),
        where("author", "=", 1),
        where("name__regex", "=", "."),
        where("name", "regex", "."),
        where("cost", ">", 1),
        where("price", "contains", 1),
        where("price", ">", None),
        where("stock", "=", 2**70),
        {"author__password__startswith": "md5"},
        {"order_by": "author__password"},
        {"order_by": "?"},
        {"limit": 51},
        {"offset": -1},
        {"query": "a " * 11},
    ],
)
def test_nothing_but_the_listed_paths_can_be_reached(context, teas, arguments):
    assert tools.call(SEARCH, arguments, context).status == "invalid_arguments"


def test_pages_fit_the_result_limit_and_miss_no_row(context):
    declare_model_tools(Product, noun="tea", read=["description"], result_limit=2000)
    Product.objects.bulk_create(Product(name=n, price=1, description="x" * 900) for n in range(30))
    ids = []
    page = {"next_offset": 0}
    while "next_offset" in page:
        page = tools.call("shop_search_tea", {"offset": page["next_offset"]}, context).data
        assert (page["total"], page["data"][0]["description"]) == (30, "x" * 200 + "…")
        ids += [row["id"] for row in page["data"]]
    assert ids == sorted(Product.objects.values_list("pk", flat=True))
    assert tools.call(GET, {"id": ids[0]}, context).data["data"][0]["description"] == "x" * 900


@pytest.mark.parametrize(
    ("field", "written", "stored"),
    [
        *(("price", text, Decimal("12.50")) for text in (12.5, "12.5", " 12,50 ", "12.500")),
        *(
            ("price", t, Decimal("1250.50"))
            for t in ("1 250,50", "1,250.50", "1.250,50", "1'250.5")
        ),
        ("price", "1,250,000", Decimal(1_250_000)),
        ("price", 19.99, Decimal("19.99")),
        ("stock", "1 200", 1200),
        ("name", " Sencha Uji ", "Sencha Uji"),
        ("kind", "BLACK TEA", "black"),
        ("on_sale", "No", False),
        ("harvested", "2030/04/05", date(2030, 4, 5)),
        ("launch", "2030-01-05 10:00", datetime(2030, 1, 5, 9, tzinfo=UTC)),
    ],
)
def test_values_are_read_as_people_write_them(tea_tools, context, sencha, field, written, stored):
    result = tools.call("shop_update_tea", {"id": sencha.pk, field: written}, context)
    assert tools.approve(result.proposal, signed_in(context.user)).done
    assert getattr(Product.objects.get(), field) == stored


@pytest.mark.parametrize(
    ("values", "words"),
    [
        *(({"price": t}, "price must be a number") for t in ("1,250", "$12", "NaN", "1.2.3", "")),
        ({"price": 12.505}, "price: Ensure that there are no more than 2 decimal places"),
        ({"price": 1e300}, "price must be a number"),
        ({"price": -1}, "price: Ensure this value is greater than or equal to 0"),
        ({"price": 3}, "cost: A tea is not sold at a loss."),
        *(({"stock": text}, "stock must be a whole number") for text in ("2.5", "1.000")),
        ({"name": "Gold Needle"}, "name: Product with this Name already exists."),
        ({"kind": "blue"}, "kind must be one of black, green"),
        ({"harvested": "04/05/2030"}, "harvested must be a date such as"),
        ({"author": 987654}, "author: This value is not accepted."),
        ({"cost": 1}, "no other keys than"),
    ],
)
def test_a_wrong_value_is_never_proposed(tea_tools, context, sencha, teas, values, words):
    result = tools.call("shop_update_tea", {"id": sencha.pk, **values}, context)
    assert (result.status, AiProposal.objects.count()) == ("invalid_arguments", 0)
    assert words in result.error


def test_only_what_would_change_is_proposed(manager, context, sencha):
    proposal = propose(manager, sencha, name="Sencha", price=13)
    assert (proposal.before, proposal.after) == ({"price": "12.00"}, {"price": "13.00"})
    assert proposal.summary == "Change selling price of “Sencha”"
    assert (proposal.target, proposal.get_target()) == ("Sencha", sencha)
    same = tools.call(UPDATE, {"id": sencha.pk, "stock": 0}, context)
    assert same.error.startswith("Nothing would change")


def test_an_old_fault_in_another_field_blocks_nothing(manager, sencha):
    Product.objects.update(kind="imported")
    assert tools.approve(propose(manager, sencha, price=13), signed_in(manager)).done


def test_a_change_is_validated_again_when_it_is_approved(manager, sencha):
    proposal = propose(manager, sencha, price=5)
    Product.objects.update(cost=6)
    assert "not sold at a loss" in tools.approve(proposal, signed_in(manager)).message
    assert Product.objects.get().price == 12


def test_html_is_cleaned_before_it_is_shown(context, sencha):
    text = ["description"]
    declare_model_tools(Product, noun="tea", read=text, write=text, html=text)
    arguments = {"id": sencha.pk, "description": "<p onclick=x>Good</p><script>x</script>"}
    proposal = tools.call("shop_update_tea", arguments, context).proposal
    tools.approve(proposal, signed_in(context.user))
    assert proposal.after["description"] == Product.objects.get().description == "<p>Good</p>"


def test_the_queryset_binds_the_reader_the_proposer_and_the_approver(context, sencha, teas):
    def own(context):
        return Product.objects.filter(author=context.user, tags__name__startswith="m")

    declare_model_tools(Product, noun="tea", read=["price"], write=["price"], queryset=own)
    (assam,) = tools.call("shop_search_tea", {}, context).data["data"]
    for name, more in (("shop_get_tea", {}), ("shop_update_tea", {"price": 20})):
        theirs, none = (tools.call(name, {"id": id, **more}, context) for id in (sencha.pk, 0))
        assert (theirs.status, theirs.text) == ("failed", none.text)

    proposal = tools.call("shop_update_tea", {"id": assam["id"], "price": 20}, context).proposal
    stranger = signed_in(person("stranger", CHANGE))
    owner = signed_in(context.user)
    assert (list(tools.queue(stranger)), list(tools.queue(owner))) == ([], [proposal])
    for decide in (tools.approve, tools.reject):
        with pytest.raises(PermissionDenied):
            decide(proposal, stranger)
    assert tools.approve(proposal, owner).done


def test_visitors_get_only_the_tools_that_read(sencha):
    declare_model_tools(Product, noun="tea", read=["name"], write=["name"], audiences=["public"])
    visitor = ToolContext(usage="shop.assistant")
    assert tools.offer(visitor).names == ["shop_get_tea", "shop_search_tea"]
    assert tools.call("shop_search_tea", {}, visitor).data["total"] == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"read": ["colour"]}, "has no field 'colour'"),
        ({"read": ["name__startswith"]}, "has no field"),
        ({"read": ["author__password"]}, "is a password"),
        ({"read": "name"}, "must be a list"),
        ({"read": ["name"], "write": ["price"]}, "list it in read"),
        ({"read": ["name"], "search": ["description"]}, "'description' is not one"),
        ({"read": ["name"], "html": ["name"]}, "'name' is not one"),
        ({"read": ["name"], "queryset": Product.objects.all()}, "function of the context"),
        *(
            ({"read": [name], "write": [name]}, "cannot be written")
            for name in ("id", "tags", "updated_at", "author__username")
        ),
    ],
)
def test_a_wrong_list_of_fields_is_refused_at_start_up(options, words):
    with pytest.raises(InvalidAiArgumentError, match=words):
        declare_model_tools(Product, noun="tea", **options)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    field=st.sampled_from(["id", *EVERY_KIND]),
    operator=st.sampled_from(["=", "!=", "<", ">=", "contains"]),
    value=st.one_of(
        st.none(),
        st.booleans(),
        st.integers(),
        st.floats(),
        st.text(max_size=8),
        st.text("0123456789 ,.-", max_size=25),
        st.sampled_from(["0001-01-01T00:00", "9999-12-31T23:59-12:00"]),
    ),
)
def test_no_value_makes_a_model_tool_crash(tea_tools, manager, sencha, field, operator, value):
    context = ToolContext(user=manager)
    for name, arguments in (
        ("shop_search_tea", where(field, operator, value)),
        ("shop_update_tea", {"id": sencha.pk, field: value}),
    ):
        assert tools.call(name, arguments, context).error != "The tool failed unexpectedly."
