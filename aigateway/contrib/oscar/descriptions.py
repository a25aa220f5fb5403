"""The bulk job that writes the descriptions that are missing."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from oscar.core.loading import get_model

from aigateway import AiProvenance, Html, UntrustedContent, UntrustedSource, declare_usage
from aigateway.bulk import Prompt, declare_bulk_job
from aigateway.contrib.oscar.models import GeneratedDescription
from aigateway.contrib.oscar.partners import open_to_partners, products_within_reach
from aigateway.contrib.oscar.products import attributes_of, name_of
from aigateway.contrib.oscar.text import BLANK_HTML

Product = get_model("catalogue", "Product")

usage = declare_usage(
    "oscar.descriptions",
    title=_("Product descriptions"),
    purpose=_("Writes the descriptions of products."),
    audience="admin",
    capabilities=["structured_output"],
    transparency="generative",
    max_output_tokens=800,
)


@dataclass
class Description:
    # Oscar prints it unescaped, and this type has it sanitized.
    description: Html


def prompt(product: Any) -> Prompt:
    facts = {
        "Title": product.get_title(),
        "Type": product.get_product_class().name,
        "Categories": ", ".join(each.name for each in product.categories.browsable()),
        "Variants": "; ".join(map(name_of, product.children.public().order_by("pk"))),
        **attributes_of(product),
    }
    sheet = "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
    return Prompt(
        "Describe this product for its page in an online shop, in one or two short HTML "
        f"paragraphs, in the language whose code is {get_language()}. Use only the facts given, "
        "and name no price.",
        untrusted_contents=[UntrustedContent(UntrustedSource.DOCUMENT, sheet)],
    )


def save(product: Any, values: dict[str, Any], mark: AiProvenance | None) -> None:
    product.description = values["description"]
    product.save()
    GeneratedDescription.objects.update_or_create(
        product=product, defaults={"text": product.description, "provenance": mark}
    )


# A variant is shown on its parent's page.
undescribed = Product.objects.filter(parent=None, description__iregex=BLANK_HTML)

job = declare_bulk_job(
    "oscar.descriptions",
    title=_("Write the missing descriptions"),
    usage=usage,
    queryset=undescribed.select_related("product_class"),
    prompt=prompt,
    output_schema=Description,
    fields=["description"],
    save=save,
    permission="catalogue.change_product",
    reach=products_within_reach,
)
open_to_partners(job.name)
