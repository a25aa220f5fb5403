"""Exports and erases what the gateway keeps of one person's words. What they cost stays.

A feature that keeps such words joins with `register()`.
"""

import json
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction

from aigateway.ledger import database, recovery
from aigateway.models import database_alias
from aigateway.services.privacy import builtin
from aigateway.services.privacy.kinds import Kind, kinds, register
from aigateway.services.privacy.people import Person

__all__ = ["erase", "export", "register"]


def export(user: Any) -> dict[str, list[dict[str, Any]]]:
    """The rows of each kind, in JSON's types. `user` is a user, or the id that calls were for."""
    return dict(json.loads(export_as_json(user)))


def export_as_json(user: Any) -> str:
    person = Person.of(user)
    recovery.catch_up()
    found = {
        name: list(kind.rows(person).order_by("pk").values(*kind.fields))
        for name, kind in kinds.items()
    }
    return json.dumps(found, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2) + "\n"


def count(user: Any) -> list[tuple[Kind, int]]:
    person = Person.of(user)
    recovery.catch_up()
    return [(kind, kind.rows(person).count()) for kind in kinds.values()]


def erase(user: Any) -> dict[str, int]:
    """Erase all that `export()` gives, or nothing. Returns how many rows of each kind."""
    person = Person.of(user)
    # What waits in a file to be written would otherwise come back afterwards.
    recovery.catch_up()
    return erase_rows(person)


@database.retried
def erase_rows(person: Person) -> dict[str, int]:
    builtin.forbid_storing_calls_under_way(person)
    # All are found first, because one kind may be found through another.
    keys = {name: kind.keys_of(person) for name, kind in kinds.items()}
    with transaction.atomic(database_alias()):
        for name, kind in kinds.items():
            kind.erase_keys(person, keys[name])
    return {name: len(found) for name, found in keys.items()}
