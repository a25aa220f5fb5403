"""What the storefront shows of products, at the prices that it shows to this person."""

from typing import Any

from babel.numbers import get_currency_precision
from django.db.models import Q
from django.utils.text import Truncator
from oscar.core.loading import get_class, get_model

from aigateway import tools
from aigateway.contrib.oscar.text import plain_text
from aigateway.tools.models.reading import words_in
from aigateway.tools.registry import ToolOptions

Product = get_model("catalogue", "Product")
Selector = get_class("partner.strategy", "Selector")

PAGE = 10
MAX_VARIANTS = 40
MAX_DESCRIPTION = 3000
OPTIONS: ToolOptions = {
    "audiences": ["public", "customer", "admin"],
    "permission": "catalogue.view_product",
    # Partners and suppliers' feeds write titles and descriptions.
    "risks": ["untrusted_content"],
    "mcp": True,
}


@tools.declare_tool(**OPTIONS)
def oscar_search_catalogue(
    context: tools.ToolContext, query: str = "", page: int = 1
) -> dict[str, Any]:
    """Search the products on sale, with their prices and availability.

    Args:
        query: A few words, each of which must be in the title, description, UPC or a category's
            name. Leave it empty to list every product.
        page: From 1. A page has ten products.
    """
    words = words_in(query)
    if page < 1:
        raise tools.InvalidToolArguments("page starts at 1.")
    products = Product.objects.browsable()
    for word in words:
        matches = Product.objects.filter(
            Q(title__icontains=word)
            | Q(description__icontains=word)
            | Q(upc__iexact=word)
            | Q(categories__name__icontains=word, categories__is_public=True)
            | Q(children__title__icontains=word, children__is_public=True)
        )
        products = products.filter(pk__in=matches.values("pk"))
    total, strategy = products.count(), strategy_of(context)
    start = min((page - 1) * PAGE, total)
    found = products.base_queryset().order_by("title", "pk")[start : start + PAGE]
    return {"total": total, "data": [listing(product, strategy) for product in found]}


@tools.declare_tool(**OPTIONS)
def oscar_get_product(context: tools.ToolContext, id: int) -> dict[str, Any]:
    """Get a product on sale, with its description, attributes and variants.

    Args:
        id: From a search of the catalogue.
    """
    on_sale = Product.objects.public().exclude(parent__is_public=False)
    if (product := on_sale.filter(pk=id).first()) is None:
        raise tools.ToolError("There is no product with this id.")
    strategy, variants = strategy_of(context), product.children.public().order_by("pk")
    return {
        **listing(product, strategy),
        "description": Truncator(plain_text(product.description)).chars(MAX_DESCRIPTION),
        "attributes": attributes_of(product),
        "variant_count": variants.count(),
        "variants": [listing(variant, strategy) for variant in variants[:MAX_VARIANTS]],
    }


def strategy_of(context: tools.ToolContext) -> Any:
    # Oscar's middleware chose the request's strategy before a token said who is asking.
    chosen = None if context.token else getattr(context.request, "strategy", None)
    return chosen or Selector().strategy(request=context.request, user=context.user)


def listing(product: Any, strategy: Any) -> dict[str, Any]:
    fetch = strategy.fetch_for_parent if product.is_parent else strategy.fetch_for_product
    offer = fetch(product)
    return {
        "id": product.pk,
        "title": product.get_title(),
        "url": product.get_absolute_url(),
        **price_of(offer.price),
        "can_be_bought": offer.availability.is_available_to_buy,
        "availability": offer.availability.message,
        "has_variants": product.is_parent,
    }


def price_of(price: Any) -> dict[str, Any]:
    if not price.exists:
        return {"price": None}
    amount = price.incl_tax if price.is_tax_known else price.excl_tax
    return {
        # A tax may have more decimals than the page shows.
        "price": round(amount, get_currency_precision(price.currency)),
        "currency": price.currency,
        "includes_tax": price.is_tax_known,
    }


def attributes_of(product: Any) -> dict[str, str]:
    return {
        value.attribute.name: str(value.value_as_text) for value in product.get_attribute_values()
    }
