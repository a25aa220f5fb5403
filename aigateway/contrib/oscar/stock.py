"""Stock records, which is where Oscar keeps prices."""

from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext
from oscar.core.loading import get_model

from aigateway import tools
from aigateway.contrib.oscar.partners import DASHBOARD_ACCESS, of_own_partners, within_reach
from aigateway.models import AiProposal
from aigateway.values.numbers import looks_relative

StockRecord = get_model("partner", "StockRecord")

records = within_reach(StockRecord)
FIELDS = [
    "product",
    "product__title",
    "product__parent__title",
    "partner__name",
    "partner_sku",
    "price",
    "price_currency",
    "num_in_stock",
    "num_allocated",
    "low_stock_threshold",
]

tools.declare_model_tools(
    StockRecord,
    app="oscar",
    noun="stock_record",
    read=FIELDS,
    queryset=records,
    risks=["private_data", "untrusted_content"],
    mcp=True,
)
tools.declare_model_tools(
    StockRecord,
    app="oscar",
    noun="partner_stock_record",
    read=FIELDS,
    queryset=of_own_partners(StockRecord),
    audiences=["customer"],
    view_permission=DASHBOARD_ACCESS,
    risks=["untrusted_content"],
)


@tools.declare_tool
class ProposePrice(tools.WriteTool):
    """Propose a new price for one stock record. Nothing changes until an administrator approves."""

    name = "oscar_propose_price"
    permission = "partner.change_stockrecord"
    mcp = True
    input_schema = {
        "type": "object",
        "properties": {
            "id": {"type": "integer", "description": "The stock record's, not the product's."},
            "price": {
                "type": ["string", "number"],
                "description": "As the record holds it: in its currency, and usually before tax.",
            },
        },
        "required": ["id", "price"],
        "additionalProperties": False,
    }

    def targets(self, context: tools.ToolContext) -> QuerySet[Any]:
        return records(context)

    def propose(self, arguments: dict[str, Any], context: tools.ToolContext) -> tools.Change:
        record = records(context).filter(pk=arguments["id"]).first()
        if record is None:
            raise tools.ToolError("There is no stock record with this id.")
        price = read_price(arguments["price"], record)
        # With the currency, so that a change of it makes the proposal stale.
        before = {"price": record.price, "price_currency": record.price_currency}
        summary = gettext("Change the price of “%(name)s”") % {"name": record.product.get_title()}
        kept = {"price": price} if price == record.price else None
        return tools.Change(record, summary, before, {**before, "price": price}, kept=kept)

    def editable(self, proposal: AiProposal) -> list[str]:
        return ["price"]

    def apply(self, proposal: AiProposal, context: tools.ToolContext) -> None:
        record: Any = proposal.get_target()
        record.price = Decimal(proposal.after["price"])
        record.save()


def read_price(value: object, record: Any) -> Decimal:
    if looks_relative(value):
        raise tools.InvalidToolArguments("price takes the new price, not an amount to add.")
    field = StockRecord._meta.get_field("price")
    try:
        price: Decimal = field.clean(tools.read_number(value), record)
    except ValueError as error:
        raise tools.InvalidToolArguments(f"price: {error} Write it as in 1250.50.") from None
    except ValidationError as error:
        raise tools.InvalidToolArguments(f"price: {error.messages[0]}") from None
    # Oscar's field would take it.
    if price < 0:
        raise tools.InvalidToolArguments("price cannot be negative.")
    return price.quantize(Decimal(10) ** -field.decimal_places)
