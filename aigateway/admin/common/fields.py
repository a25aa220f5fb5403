"""Form fields that take numbers as people write them in the active language."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.formats import get_format
from django.utils.html import format_html
from django.utils.safestring import SafeString

from aigateway.admin.common import display
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.values import money, numbers


class ShortInput(forms.TextInput):
    """Not `type="number"`, which drops what it cannot read and follows the browser's language."""

    unit: object = ""

    def __init__(self, inputmode: str = "text") -> None:
        super().__init__({"class": "ai-short", "inputmode": inputmode, "autocomplete": "off"})

    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        field = super().render(*args, **kwargs)
        return format_html('<span class="ai-unit">{}{}</span>', field, self.unit)


def marks() -> numbers.Marks:
    return numbers.Marks(get_format("DECIMAL_SEPARATOR"), get_format("THOUSAND_SEPARATOR"))


class AmountField(forms.Field):
    widget = ShortInput("decimal")

    def prepare_value(self, value: object) -> object:
        return display.as_typed(value) if isinstance(value, Decimal) else value

    def to_python(self, value: object) -> Decimal | None:
        typed = str(value or "").strip()
        try:
            return money.parse_amount(typed, "amount", marks()) if typed else None
        except InvalidAiArgumentError as error:
            raise ValidationError(error.translated()) from None


class CountField(forms.CharField):
    """Left as text, for the writer to read and to bound."""

    widget = ShortInput("numeric")

    def to_python(self, value: object) -> str:
        typed = super().to_python(value) or ""
        with suppress(ValueError):
            return str(numbers.read_whole_number(typed, marks()))
        return typed

    def has_changed(self, initial: object, data: object) -> bool:
        return super().has_changed(self.to_python(initial), data)


def currency_field(**options: Any) -> forms.CharField:
    return forms.CharField(widget=ShortInput(), **options)


class DayField(forms.CharField):
    """Left as text, for `reports.period()` to read."""

    widget = forms.TextInput({"type": "date"})
