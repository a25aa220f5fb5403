"""Connections, and the rules that keep a key from reaching a server that it was not given for."""

import re
from collections.abc import Mapping
from copy import copy
from decimal import Decimal
from functools import partial
from typing import Any, TypedDict, Unpack, cast

from django.utils.translation import gettext_noop

from aigateway import vault
from aigateway.calls import keys
from aigateway.exceptions import AiError
from aigateway.models import AiConnection, AiModel
from aigateway.providers import registry
from aigateway.services.writer import details, inputs, rows
from aigateway.services.writer.addresses import check_address, read_address
from aigateway.services.writer.inputs import refusal
from aigateway.values import AiJurisdiction, AiProvider
from aigateway.values.money import Amount
from aigateway.values.secret import Secret

CODE = re.compile(r"[a-z0-9_-]+")
# What decides where a connection's credentials go. A detail can be a region, or a token's address.
DESTINATION = ("provider", "base_url", "details")
TESTED = (
    *DESTINATION,
    "encrypted_key",
    "encrypted_details",
    "api_key_env",
    "allow_private_network",
)


class ConnectionFields(TypedDict, total=False):
    code: str
    title: str
    provider: AiProvider | str
    base_url: str | None
    api_key: Secret | str | None
    api_key_env: str | None
    remove_key: bool
    details: Mapping[str, Secret | str | None]
    jurisdiction: AiJurisdiction | str | None
    price_factor: Amount | None
    allow_private_network: bool
    active: bool


def read_code(value: object, field: str) -> str:
    code = inputs.text(value, field, most=64).lower()
    if not CODE.fullmatch(code):
        raise refusal(field, gettext_noop("A code holds only letters, digits, - and _."))
    return code


def read_key(key: Secret, field: str) -> Secret | None:
    if inputs.is_blank(key.reveal()):
        return None
    if isinstance(key.reveal(), str) and keys.fits_in_header(key := Secret(key.reveal().strip())):
        return key
    raise refusal(
        field,
        gettext_noop(
            "This is not a key: it is too long, or holds a space, an accent or an invisible "
            "character. Copy it again from the provider."
        ),
    )


READERS: dict[str, inputs.Reader] = {
    "code": read_code,
    "title": inputs.text,
    "provider": inputs.provider,
    "base_url": partial(inputs.text, most=2000),
    "details": details.read,
    "api_key": read_key,
    "api_key_env": lambda value, field: inputs.text(value, field, most=128).upper(),
    "remove_key": inputs.flag,
    "jurisdiction": inputs.optional(inputs.choice(AiJurisdiction)),
    "price_factor": inputs.optional(inputs.above_zero),
    "allow_private_network": inputs.flag,
    "active": inputs.flag,
}


def save_connection(
    connection: AiConnection | None = None, /, **fields: Unpack[ConnectionFields]
) -> AiConnection:
    """Create a connection, or update the one given.

    A blank `api_key` keeps the stored key, unless the provider or the address changes.
    `remove_key=True` forgets the stored key or the variable. `details` has the fields that the
    provider declares, by name.
    """
    fields["api_key"] = concealed(fields.get("api_key"))
    fields["details"] = cast(details.Given, details.concealed(fields.get("details")))
    try:
        with rows.writing():
            row = rows.current_or_new(AiConnection, connection, "connection")
            return write(row, inputs.read(fields, READERS))
    except AiError as error:
        # What was refused may be a key in the wrong field, and a debug page prints every variable.
        del fields
        raise error.with_traceback(None) from None


def concealed(key: Secret | str | None) -> Secret:
    return key if isinstance(key, Secret) else Secret("" if key is None else key)


def write(row: AiConnection, values: Mapping[str, Any]) -> AiConnection:
    before = copy(row)
    plain = ("code", "title", "provider", "allow_private_network", "active")
    rows.assign(row, {name: values[name] for name in plain if name in values})
    inputs.require(row, "code", "title", "provider")
    if rows.stored(AiConnection).filter(code=row.code).exclude(pk=row.pk).exists():
        raise refusal(
            "code", gettext_noop("Another connection has the code “%(code)s”."), code=row.code
        )

    new_provider = row.provider != before.provider
    details.set_plain(row, values["details"], new_provider=new_provider)
    row.base_url = address_of(row, before, values)
    moved = rows.changed(before, row, *DESTINATION)
    rows.refuse_move_in_use(row, moved)
    if row.pk and "provider" in moved and rows.stored(AiModel).filter(connection=row).exists():
        raise refusal(
            "provider",
            gettext_noop("Delete the models of this connection before changing its provider."),
        )
    # Only on a change: a connection that the rules no longer allow can still be turned off.
    if moved or rows.changed(before, row, "allow_private_network"):
        check_address(row)

    if moved or "jurisdiction" in values:
        row.jurisdiction = jurisdiction_of(row, values.get("jurisdiction"))
    if moved or "price_factor" in values:
        host = registry.place_of(row.provider, row.base_url, row.details)
        row.price_factor = values.get("price_factor") or (host.price_factor if host else Decimal(1))
    set_key(row, values, moved=bool(moved))
    details.set_secrets(row, values["details"], new_provider=new_provider, moved=bool(moved))
    if rows.changed(before, row, *TESTED):
        row.tested_at, row.test_failure = None, ""
    return rows.save(row)


def address_of(row: AiConnection, before: AiConnection, values: Mapping[str, Any]) -> str:
    provider = registry.describe(row.provider)
    address = before.base_url
    if "base_url" in values:
        address = read_address(provider.clean_address(values["base_url"]), "base_url")
    if address and not rows.changed(before, row, "provider", "details"):
        return address
    usual = read_address(provider.usual_address(row.details), "base_url")
    is_same_provider = row.provider == before.provider
    if is_same_provider and address == before.base_url == provider.usual_address(before.details):
        # The address came from the details, such as a region, so it follows them.
        address = usual
    # The new provider's key must not go to the former provider because an address was left out.
    left_behind = not is_same_provider and "base_url" not in values
    if left_behind and usual and registry.owner_of(address):
        return usual
    if not address and not usual:
        raise refusal("base_url", gettext_noop("Enter the address of this provider's server."))
    return address or usual


def jurisdiction_of(row: AiConnection, claimed: str | None) -> str:
    if host := registry.place_of(row.provider, row.base_url, row.details):
        if claimed == AiJurisdiction.EUROPEAN_UNION and host.jurisdiction != claimed:
            raise refusal(
                "jurisdiction",
                gettext_noop("%(address)s may process data outside the European Union."),
                address=row.base_url,
            )
        return host.jurisdiction.value
    if claimed is None and registry.describe(row.provider).asks_jurisdiction:
        raise refusal(
            "jurisdiction",
            gettext_noop("Say whether the server at this address is in the European Union."),
        )
    return claimed or AiJurisdiction.OUTSIDE_EUROPEAN_UNION.value


def set_key(row: AiConnection, values: Mapping[str, Any], *, moved: bool) -> None:
    provider = registry.describe(row.provider)
    key = values["api_key"]
    variable = values.get("api_key_env")
    had_key = bool(row.encrypted_key or row.api_key_env)
    if (key or variable) and not provider.takes_key:
        raise refusal("api_key", gettext_noop("This provider takes no API key. Leave it empty."))
    if key and variable:
        raise refusal(
            "api_key_env", gettext_noop("Give either a key or an environment variable, not both.")
        )
    if key or variable or values.get("remove_key") or not provider.takes_key:
        row.encrypted_key = vault.encrypt(key) if key else ""
        row.api_key_env = variable or ""
    elif variable == "":
        row.api_key_env = ""

    if variable and (message := keys.variable_refusal(row)):
        raise refusal("api_key_env", message)
    if moved and row.encrypted_key and not key:
        raise refusal(
            "api_key",
            gettext_noop("Enter the key again: a stored key is never sent to a new server."),
        )
    if moved and row.api_key_env and not variable:
        raise refusal(
            "api_key_env",
            gettext_noop(
                "Name the environment variable again, to confirm that its key may be sent to the "
                "new server."
            ),
        )
    missing = not row.encrypted_key and not row.api_key_env
    if missing and (moved or had_key) and provider.needs_key:
        raise refusal(
            "api_key",
            gettext_noop(
                "This provider needs a key. Enter one, or name the environment variable that "
                "holds it."
            ),
        )


def delete_connection(connection: AiConnection) -> None:
    """Delete a connection with the models attached to it. The log keeps its code."""
    with rows.writing():
        rows.delete_unused(rows.current(AiConnection, connection, "connection"))
