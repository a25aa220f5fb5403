"""Numbers as people and models write them."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from aigateway.values.money import THOUSANDS_OR_DECIMALS

PLAIN = re.compile(r"[0-9]{1,30}([.,][0-9]{1,30})?|[.,][0-9]{1,30}")
GROUPED = re.compile(r"[1-9][0-9]{0,2}([\s',.])[0-9]{3}(\1[0-9]{3}){0,8}((?!\1)[.,][0-9]{1,30})?")
DOTTED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")


def read_number(value: object) -> Decimal:
    """Read 12.5, "12.50", "12,50", "-3", "1 250,50", "1,250.50" or "1.250,50".

    Raises:
        ValueError: It is none of these, or it could be read in two ways, as "1,250" could.
    """
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Decimal(str(value))
    text = str(value).strip()
    sign, digits = (text[0], text[1:]) if text.startswith(("+", "-")) else ("", text)
    if THOUSANDS_OR_DECIMALS.fullmatch(digits):
        raise ValueError("The comma could mark thousands or decimals.")
    if not PLAIN.fullmatch(digits):
        if not (grouped := GROUPED.fullmatch(digits)):
            raise ValueError("Not a number.")
        digits = digits.replace(grouped[1], "")
    return Decimal(sign + digits.replace(",", "."))


def read_whole_number(value: object) -> int:
    """Like `read_number()`, for what fits an integer column. "1.000" could be 1 or 1000."""
    number = read_number(value)
    if abs(number) >= 2**63 or number % 1 or DOTTED_THOUSANDS.fullmatch(str(value).strip()):
        raise ValueError("Not a whole number.")
    return int(number)


def with_numbers_read(arguments: object, schema: dict[str, Any]) -> object:
    """Models write a number as text about as often as they write it as a number."""
    if not isinstance(arguments, dict):
        return arguments
    properties = schema.get("properties", {})
    return {
        name: as_number(value, types_of(properties.get(name))) if isinstance(value, str) else value
        for name, value in arguments.items()
    }


def as_number(text: str, types: set[str]) -> object:
    """What cannot be read exactly is left for the schema to refuse."""
    with suppress(ValueError):
        if types == {"integer"}:
            return read_whole_number(text)
        if types == {"number"}:
            number = read_number(text)
            return float(number) if Decimal(str(float(number))) == number else text
    return text


def types_of(schema: object) -> set[str]:
    """Those that it allows, other than null."""
    match schema:
        case {"anyOf": branches}:
            return {name for branch in branches for name in types_of(branch)}
        case {"type": names}:
            return ({names} if isinstance(names, str) else set(names)) - {"null"}
    return {"any"}
