"""Form fields that take numbers as people write them in the active language."""

import re
from decimal import Decimal
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.formats import get_format
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext

from aigateway.admin.common import display
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.values import money


class ShortInput(forms.TextInput):
    """Not `type="number"`, which drops what it cannot read and follows the browser's language."""

    unit: object = ""

    def __init__(self, inputmode: str = "text") -> None:
        super().__init__({"class": "ai-short", "inputmode": inputmode, "autocomplete": "off"})

    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        field = super().render(*args, **kwargs)
        return format_html('<span class="ai-unit">{}{}</span>', field, self.unit)


def separators() -> tuple[str, str]:
    """The decimal mark, and the other of the two marks."""
    return (",", ".") if get_format("DECIMAL_SEPARATOR") == "," else (".", ",")


def is_grouped(whole: str, mark: str) -> bool:
    return bool(re.fullmatch(rf"[1-9][0-9]{{0,2}}(\{mark}[0-9]{{3}})+", whole))


class AmountField(forms.Field):
    widget = ShortInput("decimal")

    def prepare_value(self, value: object) -> object:
        return display.as_typed(value) if isinstance(value, Decimal) else value

    def to_python(self, value: object) -> Decimal | None:
        typed = str(value or "").strip()
        try:
            return money.parse_amount(self.delocalized(typed), "amount") if typed else None
        except InvalidAiArgumentError as error:
            raise ValidationError(error.translated()) from None

    def delocalized(self, typed: str) -> str:
        """Settle what only the language can tell. The writer's reader does the rest."""
        point, other = separators()
        whole, has_point, decimals = typed.partition(point)
        if is_grouped(whole, other):
            if has_point or whole.count(other) > 1:
                return f"{whole.replace(other, '')}.{decimals or 0}"
            if other == get_format("THOUSAND_SEPARATOR"):
                raise ValidationError(
                    gettext("%(value)s can be read in two ways. Write %(whole)s or %(decimal)s."),
                    params={
                        "value": typed,
                        "whole": typed.replace(other, ""),
                        "decimal": typed.replace(other, point),
                    },
                )
        return typed.replace(point, ".") if re.fullmatch(r"[0-9\s]+,[0-9]+", typed) else typed


class CountField(forms.CharField):
    """Left as text, for the writer to read and to bound."""

    widget = ShortInput("numeric")

    def to_python(self, value: object) -> str:
        typed, mark = super().to_python(value) or "", separators()[1]
        return typed.replace(mark, "") if is_grouped(typed, mark) else typed

    def has_changed(self, initial: object, data: object) -> bool:
        return super().has_changed(self.to_python(initial), data)


def currency_field(**options: Any) -> forms.CharField:
    return forms.CharField(widget=ShortInput(), **options)


class DayField(forms.CharField):
    """Left as text, for `reports.period()` to read."""

    widget = forms.TextInput({"type": "date"})
