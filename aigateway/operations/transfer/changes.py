"""Tells what differs between two documents, one line for each difference."""

import json
from collections.abc import Iterator

from django.utils.translation import gettext as _

from aigateway.operations.transfer.exporting import Json


def between(before: Json, after: Json) -> Iterator[str]:
    old_entries = entries(before)
    for place, new in entries(after).items():
        old = old_entries.get(place)
        if old == new:
            continue
        if new is None:
            yield f"{place}: {_('removed')}"
        elif old is None:
            given = [f"{name}={shown(value)}" for name, value in new.items() if is_given(value)]
            yield f"{place}: {_('added')} ({', '.join(given)})"
        else:
            for name, value in new.items():
                if old.get(name) != value:
                    yield f"{place}: {name}: {shown(old.get(name))} -> {shown(value)}"


def entries(document: Json) -> dict[str, Json | None]:
    """Each row's values, under the name that messages give it."""
    return {
        "shop": document["shop"],
        **{f"connections/{code}": entry for code, entry in document["connections"].items()},
        **{f"models/{model_name(entry)}": entry for entry in document["models"]},
        **{f"tiers/{tier}": entry for tier, entry in document["tiers"].items()},
        **{f"usages/{usage_id}": entry for usage_id, entry in document["usages"].items()},
    }


def model_name(key: Json) -> str:
    name = f"{key.get('provider')}/{key.get('name')}"
    return f"{name} ({key['connection']})" if key.get("connection") else name


def is_given(value: object) -> bool:
    return value not in (None, "", [], {})


def shown(value: object) -> str:
    if isinstance(value, dict) and value.keys() == {"provider", "name", "connection"}:
        return model_name(value)
    return json.dumps(value, ensure_ascii=False)
