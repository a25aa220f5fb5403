"""A shop with two partners, and the people who use it. The cases load it as a plugin.

They also import it, before pytest can rewrite it: PYTEST_DONT_REWRITE.
"""

from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client
from django.utils import timezone
from oscar.core.loading import get_model

from aigateway import tools

MARKS = [
    pytest.mark.django_db,
    # Oscar and its search backend warn of their own affairs.
    pytest.mark.filterwarnings("ignore:Using Category", "ignore:update is not implemented"),
]

PRICING = ["partner.view_stockrecord", "partner.change_stockrecord"]
ALL_PARTNERS = "aigateway_oscar.reach_all_partners"


def create(model, **fields):
    return get_model(*model.split("."))._default_manager.create(**fields)


def person(name, *permissions, partner=None, **fields):
    user = User.objects.create(username=name, email=f"{name}@example.com", **fields)
    for permission in permissions:
        app, codename = permission.split(".")
        user.user_permissions.add(
            Permission.objects.get(content_type__app_label=app, codename=codename)
        )
    if partner:
        partner.users.add(user)
    return user


def browser(user):
    client = Client()
    client.force_login(user)
    return client


def call(name, user=None, audience="admin", **arguments):
    return tools.call(name, arguments, tools.ToolContext(user=user, audience=audience))


def column(result, name):
    return [row[name] for row in result.data["data"]]


def approve(user, proposal):
    url = f"/admin/aigateway/aiproposal/{proposal.pk}/change/"
    return browser(user).post(url, {"verb": "approve"})


@pytest.fixture
def shop():
    tea = create("catalogue.ProductClass", name="Tea")
    east, west = (create("partner.Partner", name=name) for name in ("East", "West"))

    def product(title, partner=None, price="10.00", **fields):
        kind = None if "parent" in fields else tea
        made = create("catalogue.Product", title=title, product_class=kind, **fields)
        if partner:
            stock = {"partner_sku": title, "price": price, "num_in_stock": 5}
            create("partner.StockRecord", product=made, partner=partner, **stock)
        return made

    def order(number, user, *products):
        totals = {"total_incl_tax": 20, "total_excl_tax": 20, "date_placed": timezone.now()}
        placed = create("order.Order", number=number, user=user, **totals)
        prices = {
            f"line_price_{when}{tax}_tax": 10
            for when in ("", "before_discounts_")
            for tax in ("incl", "excl")
        }
        for each in products:
            partner = each.stockrecords.get().partner
            create(
                "order.Line",
                order=placed,
                title=each.title,
                partner=partner,
                num_allocated=1,
                **prices,
            )

    sencha = product("Sencha", east)
    assam = product("Assam", west, description="<p>Malty.</p>")
    matcha = product("Matcha", structure="parent", description="Powder.")
    product("Small tin", east, "20.00", structure="child", parent=matcha)
    product("Prototype tin", east, structure="child", parent=matcha, is_public=False)
    draft = product("Draft", structure="parent", is_public=False, description="Soon.")
    hidden = product("Draft tin", east, structure="child", parent=draft)
    customer = person("customer")
    other = person("other")
    order("100", customer, sencha, assam)
    order("200", other, assam)
    owner = person("owner", is_staff=True, is_superuser=True)
    record = sencha.stockrecords.get()
    return SimpleNamespace(**locals())
