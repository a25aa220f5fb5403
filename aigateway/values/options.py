"""Checks the shape of a request's `provider_options`. Adapters decide which names are allowed."""

from collections.abc import Callable, Mapping
from typing import Any

from aigateway.values import validation

# Only a provider's adapter knows which options are safe, and adapters are a layer above this one.
# The app adds their check here when it starts, so that a request is refused where it is written.
checks: list[Callable[[str, Mapping[str, Any]], None]] = []


def provider_options_of(value: object) -> dict[str, dict[str, Any]]:
    checked: dict[str, dict[str, Any]] = {}
    for name, options in validation.json_object(value, "provider_options").items():
        validation.instance(dict, options, f"provider_options[{name!r}]")
        provider = name.strip().lower()
        for check in checks:
            check(provider, options)
        checked[provider] = options
    return checked
