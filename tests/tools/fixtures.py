"""Fixtures and helpers for the tests of tools, approvals and MCP."""

from decimal import Decimal

import pytest
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Permission
from django.test import Client, RequestFactory

from aigateway import tools
from aigateway.ledger import upkeep
from tests.shop.models import Product

__all__ = ["_tidying_is_due", "clerk", "context", "manager", "risky_tools", "sencha", "shop_tool"]

VIEW = "shop.view_product"
CHANGE = "shop.change_product"
SEARCH = "shop_search_product"
GET = "shop_get_product"
UPDATE = "shop_update_product"


@pytest.fixture(autouse=True)
def _tidying_is_due():
    upkeep.periodic_jobs["tidy_up"].last_run = 0.0


def permission(name):
    app_label, codename = name.split(".")
    return Permission.objects.get(content_type__app_label=app_label, codename=codename)


def person(name, *permissions, **fields):
    user = get_user_model().objects.create_user(name, **{"is_staff": True, **fields})
    user.user_permissions.set(map(permission, permissions))
    return user


def signed_in(user):
    """A request from the user's browser."""
    client = Client()
    request = RequestFactory().post("/admin/")
    client.force_login(user)
    request.user = user
    request.session = client.session
    request.session.keys()
    return request


def propose(user, product, **values):
    result = tools.call(UPDATE, {"id": product.pk, **values}, tools.ToolContext(user=user))
    assert result.status == "pending_approval", result.data
    return result.proposal


def price_of(product):
    return Product.objects.get(pk=product.pk).price


@pytest.fixture
def clerk(db):
    return person("clerk", VIEW)


@pytest.fixture
def manager(db):
    return person("manager", VIEW, CHANGE)


@pytest.fixture
def context(manager):
    return tools.ToolContext(user=manager)


@pytest.fixture
def sencha(db):
    return Product.objects.create(name="Sencha", price=Decimal("12.00"), cost=Decimal("4.00"))


@pytest.fixture
def shop_tool():
    """Declare `shop_probe`, which takes no arguments and returns what `body(context)` does."""

    def declare(body=lambda context: "ok", **options):
        def shop_probe(context):
            """Looks around."""
            return body(context)

        return tools.declare_tool(shop_probe, **{"permission": VIEW, **options})

    return declare


@pytest.fixture
def risky_tools(shop_tool):
    """One tool for each risk."""
    return [shop_tool(name=f"shop_{r}", risks=[r], mcp=True) for r in tools.ToolRisk.values]
