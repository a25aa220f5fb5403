from contextlib import suppress

import pytest

from aigateway import tools
from tests.calls import ask
from tests.shop.models import Product


def create():
    Product.objects.create(name="Uji", price=1)


def swallowing():
    with suppress(Exception):
        create()


WRITES = {
    "create": create,
    "update": lambda: Product.objects.update(price=1),
    "delete": lambda: Product.objects.all().delete(),
    "ignoring_conflicts": lambda: Product.objects.bulk_create(
        [Product(name="Uji", price=1)], ignore_conflicts=True
    ),
    "swallowing": swallowing,
}


def run(work, context, **options):
    @tools.declare_tool(permission=tools.ANY_STAFF, **options)
    def shop_work():
        """Works."""
        work()

    return tools.call("shop_work", {}, context)


@pytest.mark.parametrize("write", WRITES)
def test_a_read_tool_that_writes_fails_and_says_why(context, sencha, caplog, write):
    before = list(Product.objects.values())

    result = run(WRITES[write], context)

    assert (result.success, "WriteTool" in result.error) == (False, True)
    assert "shop_work tried to write to the table shop_" in caplog.text
    assert list(Product.objects.values()) == before


def test_one_that_is_not_rolled_back_may_write(context):
    assert run(create, context, rolled_back=False).success
    assert Product.objects.filter(name="Uji").exists()


def test_one_that_calls_a_model_has_not_written(context, provider, usage):
    assert run(lambda: ask(usage), context).success
