"""Reads the numbers that a model wrote as text in a tool's arguments."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from aigateway.values.numbers import read_number, read_whole_number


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
