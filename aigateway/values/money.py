"""Amounts: `Decimal` for people, whole units of 1e-8 for arithmetic and storage."""

import re
from decimal import ROUND_CEILING, Context, Decimal

from django.utils.translation import gettext_noop

from aigateway.exceptions import InvalidAiArgumentError
from aigateway.values.validation import unacceptable

PLACES = 8
UNITS = 10**PLACES
AMOUNT = re.compile(r"[0-9]{1,8}([.,][0-9]{1,8})?|[.,][0-9]{1,8}")
THOUSANDS_OR_DECIMALS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
SPACED_THOUSANDS = re.compile(r"[0-9]{1,3}(\s[0-9]{3})+([.,][0-9]+)?")
CURRENCY = re.compile(r"[A-Z]{3}")

# The host's own decimal context may round to fewer digits than an amount has.
EXACT = Context(prec=60, rounding=ROUND_CEILING)

Amount = Decimal | str | int


def to_units(amount: Decimal) -> int:
    """Round up, so that no call is cheaper in the ledger than at the provider."""
    return int(EXACT.to_integral_value(EXACT.scaleb(amount, PLACES)))


def from_units(units: int) -> Decimal:
    return EXACT.scaleb(Decimal(units), -PLACES)


def divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def multiply(units: int, factor: Decimal) -> int:
    numerator, denominator = factor.as_integer_ratio()
    return divide_up(units * numerator, denominator)


def divide_down(units: int, factor: Decimal) -> int:
    numerator, denominator = factor.as_integer_ratio()
    return units * denominator // numerator


def parse_amount(value: object, field: str) -> Decimal:
    """Read a `Decimal`, an integer, or text such as "25", " 25.5 ", "25,50" or "1 250,50"."""
    if isinstance(value, float):
        raise InvalidAiArgumentError(
            f'{field} cannot be a float, which is not exact. Write "{value}", in quotes.',
            field=field,
        )
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) < 20:
        text = f"{EXACT.normalize(value):f}"
    else:
        text = str(value).strip() if isinstance(value, str | int) else ""
    if SPACED_THOUSANDS.fullmatch(text):
        text = "".join(text.split())
    if THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise unacceptable(
            field,
            gettext_noop("%(value)s can be read in two ways. Write %(whole)s or %(decimal)s."),
            value=text,
            whole=text.replace(",", ""),
            decimal=text.replace(",", "."),
        )
    if not AMOUNT.fullmatch(text):
        raise unacceptable(
            field,
            gettext_noop(
                "%(value).40r is not an amount. Write a number such as 25.50, with no sign or "
                "currency, and at most 8 digits on each side of the point."
            ),
            value=value,
        )
    return Decimal(text.replace(",", "."))


def parse_currency(value: object, field: str = "currency") -> str:
    code = value.strip().upper() if isinstance(value, str) else ""
    if not CURRENCY.fullmatch(code):
        raise InvalidAiArgumentError(
            gettext_noop("%(value).40r is not an ISO 4217 currency code, such as USD or EUR."),
            field=field,
            params={"value": value},
        )
    return code
