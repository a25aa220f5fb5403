"""Unless the operator allows it, SQL and files give the provider nothing that names a person."""

import pytest
from django.contrib.auth import get_user_model
from django.db import models
from django.test.utils import isolate_apps

from aigateway.tools.console.personal import is_personal
from tests.builtin_tools.fixtures import PLANTED, Person, refused


@pytest.fixture
def customers(planted):
    from tests.builtin_tools.vault.models import Member

    fields = ("username", "first_name", "last_name", "email")
    get_user_model().objects.update(**dict.fromkeys(fields, PLANTED))
    Member.objects.update(email=PLANTED, note=f"Ring {PLANTED} first")


def test_no_table_gives_a_name_an_address_or_a_note(agent, customers):
    for table in agent.sql("SHOW TABLES")["output"].split():
        assert PLANTED not in str(agent.rows(f"SELECT * FROM {table}"))

    for query in (
        "SELECT email FROM auth_user",
        "SELECT upper(last_name) FROM auth_user",
        "SELECT id FROM auth_user WHERE username LIKE 'z%'",
        "SELECT note FROM vault_member",
        "SELECT proposed_by FROM aigateway_aiproposal",
    ):
        assert "--allow-personal-data" in refused(agent.sql(query))


def test_people_are_still_counted_and_joined_by_their_ids(agent, customers, boss):
    query = """
        SELECT u.id, p.name, p.stock FROM auth_user u JOIN shop_product p ON p.author_id = u.id
        WHERE u.is_superuser AND u.date_joined IS NOT NULL ORDER BY p.price LIMIT 1"""

    assert agent.rows(query) == [(boss.pk, "Assam", 0)]


def test_a_confirmed_change_cannot_copy_it_to_a_readable_column(agent, customers):
    operator = agent.allow_dangerous(Person())

    refused(agent.sql("UPDATE shop_product SET description = (SELECT max(email) FROM auth_user)"))

    assert operator.asked == []


def test_exports_are_refused_and_logs_lose_their_addresses(agent, settings, tmp_path):
    settings.BASE_DIR = tmp_path
    (tmp_path / "orders.csv").write_text("Order;Last name;Total\n1;Lovelace;12")
    (tmp_path / "teas.csv").write_text("Name;Price\nSencha;12")
    (tmp_path / "site.log").write_text("To <ada.l+tea@mail.example.org>, with htmx@2.0.4")

    assert "--allow-personal-data" in refused(agent("read_file", path="orders.csv"))
    assert agent("grep_files", pattern="Lovelace|ada")["data"] == []
    assert "Sencha" in agent("read_file", path="teas.csv")["output"]
    assert agent("read_file", path="site.log")["output"] == "1: To <[masked]>, with htmx@2.0.4"

    agent.options["allow_personal_data"] = True
    assert agent("grep_files", pattern="Lovelace|ada")["preview"] == "2 matches"


@pytest.mark.parametrize("header", ["id,customer", "id,Approved by", "sep=;\nid;Last name"])
def test_a_csv_is_refused_for_the_columns_that_sql_hides(agent, settings, tmp_path, header):
    settings.BASE_DIR = tmp_path
    (tmp_path / "export.csv").write_text(f"{header}\n1,Ada Lovelace")

    assert "--allow-personal-data" in refused(agent("read_file", path="export.csv"))


@isolate_apps("tests.shop")
def test_what_is_personal_is_told_from_names_types_and_keys():
    def model(name, texts, **fields):
        fields |= {text: models.TextField() for text in texts.split()}
        return type(name, (models.Model,), {"__module__": "tests.shop.models", **fields})

    def key(to):
        return models.ForeignKey(to, models.CASCADE)

    def hidden(model):
        return {field.name for field in model._meta.fields if is_personal(field)}

    user = get_user_model()
    supplier = model("Supplier", "name", contact=models.EmailField())
    tea = model("Tea", "name notes", supplier=key(supplier), created_by=key(user))
    product = model("Product", "title supplier_phone", seller=key(user))
    order = model("Order", "number status to remark", total=models.DecimalField())
    line = model("Line", "sku gift_text", order=key(order), tea=key(tea), parent=key("self"))
    engraving = model("Engraving", "", line=key(line), words=models.JSONField())
    card = model("Card", "number", owner=key(user), zip=models.IntegerField())
    place = model("Address", "line1 city country", is_default_address=models.BooleanField())
    letter = model("Newsletter", "", to=models.EmailField(primary_key=True))
    opening = model("Opening", "", letter=key(letter), at=models.DateTimeField())

    assert hidden(supplier) == {"name", "contact"}
    assert hidden(tea) == set()
    assert hidden(product) == {"supplier_phone"}
    assert hidden(order) == {"to", "remark"}
    assert hidden(line) == {"gift_text"}
    assert hidden(engraving) == {"words"}
    assert hidden(card) == {"number", "zip"}
    assert hidden(place) == {"line1", "city"}
    assert hidden(opening) == {"letter"}
