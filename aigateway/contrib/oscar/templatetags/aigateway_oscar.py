"""The template tags of `{% load aigateway_oscar %}`, for Oscar's pages."""

from typing import Any

from django.template import Library

from aigateway.values import AiProvenance

register = Library()


@register.filter
def ai_description_mark(product: Any) -> AiProvenance | None:
    generated = getattr(product, "generated_description", None)
    if generated is None or not generated.survives_in(product.description):
        return None
    return AiProvenance.from_stored(generated.provenance)
