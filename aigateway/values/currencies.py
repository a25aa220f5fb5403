"""Currency codes, checked against the ISO 4217 list.

Budgets cannot count what is spent in a mistyped currency, so a code is checked where it comes in.
"""

import re
from collections.abc import Collection
from functools import cache

from django.utils.translation import gettext_noop

from aigateway.values.errors import InvalidAiArgumentError

THREE_LETTERS = re.compile(r"[A-Z]{3}")


@cache
def iso_codes() -> frozenset[str]:
    # Imported here, because it parses its table on import.
    from iso4217 import Currency

    return frozenset(currency.code for currency in Currency)


def read_code(value: object, field: str = "currency") -> str:
    """Three letters, in upper case. This is all that is asked of a code that is already stored."""
    code = value.strip().upper() if isinstance(value, str) else ""
    if not THREE_LETTERS.fullmatch(code):
        raise not_a_currency(value, field)
    return code


def parse_currency(value: object, field: str = "currency", stored: Collection[str] = ()) -> str:
    """An ISO 4217 code, or one of those `stored`, which may be mistyped or since withdrawn."""
    code = read_code(value, field)
    if code not in iso_codes() and code not in stored:
        raise not_a_currency(code, field)
    return code


def not_a_currency(value: object, field: str) -> InvalidAiArgumentError:
    return InvalidAiArgumentError(
        gettext_noop("%(value).40r is not an ISO 4217 currency code, such as USD or EUR."),
        field=field,
        params={"value": value},
    )
