from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pytest

from aigateway import InvalidAiArgumentError, tools
from aigateway.tools import ReadTool, ToolContext, WriteTool, declare_tool
from aigateway.tools.checks import check_tools
from tests.tools.fixtures import VIEW


def test_a_function_is_described_by_its_signature_and_docstring(context):
    @declare_tool(permission=VIEW)
    def shop_sales(
        who: ToolContext,
        since: date,
        above: Decimal | None = None,
        kind: Literal["black", "green"] = "green",
        limit: Annotated[int, {"maximum": 50}] = 10,
    ):
        """Sales since a day.

        Args:
            since: The first day,
                included.
            above (Decimal): The least amount.

        Refunds are left out.
        """
        return [who.user.username, since.year, above, kind, limit]

    assert shop_sales.definition.description == "Sales since a day.\n\nRefunds are left out."
    assert shop_sales.definition.input_schema == {
        "type": "object",
        "properties": {
            "since": {
                "type": "string",
                "format": "date",
                "description": "The first day, included.",
            },
            "above": {
                "anyOf": [{"type": "number"}, {"type": "null"}],
                "description": "The least amount.",
            },
            "kind": {"type": "string", "enum": ["black", "green"], "default": "green"},
            "limit": {"type": "integer", "maximum": 50, "default": 10},
        },
        "required": ["since"],
        "additionalProperties": False,
    }
    for above in (12.5, "12.5", " 12,50 "):
        result = tools.call("shop_sales", {"since": "2030-01-02", "above": above}, context)
        assert result.data["data"] == ["manager", 2030, "12.5", "green", 10]
    assert shop_sales(context, date(2031, 1, 1))[1] == 2031


def test_sphinx_parameters_are_read_too():
    @declare_tool(permission=VIEW)
    def shop_find(word: str):
        """Finds.

        :param str word: What to find.
        """

    assert shop_find.definition.description == "Finds."
    assert shop_find.definition.input_schema["properties"]["word"]["description"] == "What to find."


def test_a_class_gives_its_schema_as_json_or_as_a_dataclass(context):
    @dataclass
    class Day:
        day: date

    @declare_tool
    class Raw(ReadTool):
        """Repeats."""

        name = "shop_raw"
        permission = VIEW
        input_schema = {"type": "object", "properties": {"day": {"type": "string"}}}

        def run(self, arguments, context):
            return repr(arguments)

    @declare_tool(name="shop_typed", description="Repeats too.")
    class Typed(Raw):
        input_schema = Day

    said = [tools.call(n, {"day": "2030-01-02"}, context) for n in ("shop_raw", "shop_typed")]
    assert [r.data["output"] for r in said] == [
        "{'day': '2030-01-02'}",
        repr(Day(date(2030, 1, 2))),
    ]
    assert tools.offer(context, only=[Raw]).names == ["shop_raw"]


def test_the_defaults_are_the_narrow_ones(shop_tool):
    tool = shop_tool()
    assert (tool.audiences, tool.mcp, tool.result_limit) == ({"admin"}, False, 16 * 1024)


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"name": "probe"}, "name"),
        ({"name": "Shop_probe"}, "name"),
        ({"name": "shop.probe"}, "name"),
        ({"name": "shop_" + "x" * 60}, "name"),
        ({"name": "shop_get_product"}, "name"),
        ({"description": " "}, "description"),
        ({"permission": ""}, "permission"),
        ({"permission": "view_product"}, "permission"),
        ({"audiences": ["system"]}, "audiences"),
        ({"audiences": []}, "audiences"),
        ({"audiences": "admin"}, "audiences"),
        ({"audiences": ["admin", "public"], "risks": ["private_data"]}, "audiences"),
        ({"risks": ["fire"]}, "risks"),
        ({"result_limit": 256 * 1024 + 1}, "result_limit"),
        ({"mcp": "no"}, "mcp"),
        ({"mcp": True, "audiences": ["public"]}, "mcp"),
        ({"mcp": True, "permission": tools.SUPERUSER}, "mcp"),
        ({"audience": ["public"]}, "audience"),
    ],
)
def test_a_wrong_declaration_is_refused_at_once(shop_tool, options, field):
    before = tools.declared_tools()
    with pytest.raises(InvalidAiArgumentError) as refusal:
        shop_tool(**options)
    assert (refusal.value.field, tools.declared_tools()) == (field, before)


def test_a_public_tool_cannot_write():
    class Discount(WriteTool):
        name = "shop_discount"
        description = "Discounts."
        audiences = ["public"]
        propose = print
        apply = propose

    with pytest.raises(InvalidAiArgumentError, match="only reads"):
        declare_tool(Discount)


async def shop_later():
    """Waits."""


def shop_untyped(word):
    """Guesses."""


def shop_anything(**words: str):
    """Takes all."""


def shop_bytes(data: bytes):
    """Takes bytes."""


def shop_silent():
    pass


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (shop_later, "is async"),
        (shop_untyped, "annotation for 'word'"),
        (shop_anything, "by name"),
        (shop_bytes, "shop_bytes.data"),
        (shop_silent, "docstring"),
        ("shop_name", "none of these"),
    ],
)
def test_what_cannot_be_a_tool_is_told_why(source, words):
    with pytest.raises(InvalidAiArgumentError, match=words):
        declare_tool(source, permission=VIEW)


def test_start_up_checks_the_prefix_the_schema_and_the_permission(shop_tool):
    class Own(ReadTool):
        name = "read_page"
        description = "Reads."
        permission = tools.SUPERUSER
        prefixed = False
        run = print

    declare_tool(Own)
    assert check_tools() == []

    class Broken(Own):
        name = "shop_broken"
        permission = "shop.veiw_product"
        prefixed = True
        input_schema = {"type": "object", "properties": {"a": {"type": "text"}}}

    declare_tool(Broken)
    shop_tool(name="store_probe")
    found = {error.id: error for error in check_tools()}
    assert sorted(found) == ["aigateway.E101", "aigateway.E102", "aigateway.E103"]
    assert found["aigateway.E103"].hint == "Did you mean 'shop.view_product'?"
