"""Tells which columns may hold personal data.

A name or an address can be typed into any text. So where a table's rows are about people, text is
personal unless it is known to be a code. Keys, amounts and dates are left, which is what counting
needs.
"""

import re
from typing import Any, TypeAlias

from django.contrib.auth import get_user_model
from django.db.models import EmailField, Field, GenericIPAddressField, Model

from aigateway.tools.console.names import last_word, mentions_person, words_of

AnyField: TypeAlias = "Field[Any, Any]"

# The last word in the name of a model whose rows are people, or what they do and write.
PEOPLE = frozenset(
    """
    user customer client person member guest visitor buyer shopper subscriber contact lead employee
    profile account order invoice payment refund shipment delivery booking reservation subscription
    basket cart checkout review comment message feedback ticket enquiry inquiry
    """.split()  # noqa: SIM905
)
# What a shop publishes is about nobody, even if it has an owner.
PUBLISHED = frozenset({"product", "variant", "category", "brand", "collection", "article", "page"})
# The last word in the name of a key to whoever edited the row, as in created_by.
EDITORS = frozenset({"by", "author", "editor"})
# The last word in the name of a text that is the same for many people, or names a thing.
CODES = frozenset(
    {"status", "kind", "type", "method", "currency", "country", "language", "sku", "upc", "ean"}
)
NOT_TEXT = (
    *("AutoField", "IntegerField", "DecimalField", "FloatField", "BooleanField", "UUIDField"),
    *("DateField", "TimeField", "DurationField"),
)


def is_personal(field: AnyField) -> bool:
    if target := getattr(field, "target_field", None):
        return is_personal(target)
    if identifies(field):
        return True
    if not is_text(field) or is_code(field):
        return False
    return names_someone(field.name) or is_about_people(field.model)


def names_someone(name: str) -> bool:
    """As in customer_name, or a copy of a user's name in approved_by."""
    return bool(PEOPLE & words_of(name)) or last_word(name) == "by"


def has_personal_column(header: str) -> bool:
    """A CSV's columns have no type, so their names alone tell."""
    texts = (name for name in re.split("[,;\t|]", header) if last_word(name) not in {*CODES, "id"})
    return mentions_person(header) or any(map(names_someone, texts))


def identifies(field: AnyField) -> bool:
    if field.is_relation or field.get_internal_type() == "BooleanField":
        return False
    return (
        isinstance(field, EmailField | GenericIPAddressField)
        or field.name == getattr(field.model, "USERNAME_FIELD", None)
        or mentions_person(f"{field.name} {field.column}")
    )


def is_text(field: AnyField) -> bool:
    """JSON, files and unknown types count, since they can hold anything."""
    return not str(field.get_internal_type()).endswith(NOT_TEXT)


def is_code(field: AnyField) -> bool:
    # Order.number and Line.order_number both end in order, number.
    *_, subject, word = last_word(field.model.__name__), *field.name.lower().split("_")
    numbers_a_sale = subject in ("order", "invoice") and word in ("number", "reference")
    return bool(field.primary_key or field.choices or word in CODES or numbers_a_sale)


def is_about_people(model: type[Model]) -> bool:
    return not is_published(model) and (
        mentions_person(model.__name__)
        or any(map(identifies, model._meta.concrete_fields))
        or belongs_to_someone(model, set())
    )


def is_published(model: type[Model]) -> bool:
    return last_word(model.__name__) in PUBLISHED and not PEOPLE & words_of(model.__name__)


def belongs_to_someone(model: type[Model], seen: set[type[Model]]) -> bool:
    """A line belongs to an order, and a note on that line does too."""
    if issubclass(model, get_user_model()) or last_word(model.__name__) in PEOPLE:
        return True
    if model in seen or is_published(model):
        return False
    seen.add(model)
    return any(
        belongs_to_someone(field.related_model, seen)  # type: ignore[arg-type]
        for field in model._meta.concrete_fields
        if field.is_relation and last_word(field.name) not in EDITORS
    )
