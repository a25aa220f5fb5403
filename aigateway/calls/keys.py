"""A connection's key and other secrets: where they may come from, and how they are read."""

import os
import re

from django.utils.translation import gettext_noop

from aigateway import vault
from aigateway.exceptions import AiKeyDecryptionError
from aigateway.models import AiConnection
from aigateway.providers import headers, registry
from aigateway.providers.base import Endpoint
from aigateway.providers.description import Fault
from aigateway.values.secret import Secret

HEADER_VALUE = re.compile(r"[!-~]{1,4096}")
VARIABLE = re.compile(r"AIGATEWAY_([A-Z0-9_]{0,110}_)?(KEY|TOKEN)")
OWN_VARIABLE = re.compile(r"^AIGATEWAY_(DJANGO_)?SECRET_|_(ENCRYPTION|FERNET)_")


def endpoint_for(connection: AiConnection) -> Endpoint:
    """Raises `AiKeyDecryptionError`, which says what to fix, when the key cannot be read."""
    if connection.provider not in registry.adapters():
        raise unreadable(
            connection,
            gettext_noop(
                "The provider of “%(connection)s”, %(provider)s, is not installed. Add its adapter "
                "to PROVIDERS in the AIGATEWAY setting."
            ),
            provider=connection.provider,
        )
    check_details(connection)
    if fault := fault_in(connection):
        raise AiKeyDecryptionError(fault.message, connection=connection.title)
    secrets = read_secrets(connection)
    extra_headers = secrets.pop(headers.FIELD.name, None)
    return Endpoint(
        connection.provider,
        connection.base_url,
        read_key(connection),
        connection.allow_private_network,
        details=connection.details,
        secrets=secrets,
        headers=headers.parsed(extra_headers) if extra_headers else {},
    )


def fault_in(connection: AiConnection) -> Fault | None:
    """What the provider finds wrong with the connection's fields, taken together."""
    credentials = set(connection.encrypted_details)
    if connection.encrypted_key or connection.api_key_env:
        credentials.add("api_key")
    provider = registry.describe(connection.provider)
    return provider.fault_in(connection.base_url, connection.details, credentials)


def check_details(connection: AiConnection) -> None:
    """A new version of an adapter may require a field that the connection was saved without."""
    stored = {*connection.details, *connection.encrypted_details}
    for field in registry.describe(connection.provider).connection_fields:
        if field.required and field.name not in stored:
            raise unreadable(
                connection,
                gettext_noop("The connection “%(connection)s” lacks “%(field)s”. Enter it."),
                field=str(field.label),
            )


def read_secrets(connection: AiConnection) -> dict[str, Secret]:
    tokens = connection.encrypted_details
    return {name: decrypted(connection, token) for name, token in tokens.items()}


def read_key(connection: AiConnection) -> Secret | None:
    if connection.api_key_env:
        return key_from_environment(connection)
    if not connection.encrypted_key:
        if registry.describe(connection.provider).needs_key:
            raise unreadable(
                connection, gettext_noop("The connection “%(connection)s” has no key. Enter one.")
            )
        return None
    return decrypted(connection, connection.encrypted_key)


def decrypted(connection: AiConnection, token: str) -> Secret:
    key = vault.decrypt(token)
    if key is None:
        raise unreadable(
            connection,
            gettext_noop(
                "The key of “%(connection)s” was encrypted with a secret that the site no longer "
                "has. Enter the key again, or add the former SECRET_KEY to SECRET_KEY_FALLBACKS."
            ),
        )
    return key


def key_from_environment(connection: AiConnection) -> Secret:
    # The row may have been written without the writer, or the environment may have changed since.
    if refusal := variable_refusal(connection):
        raise AiKeyDecryptionError(refusal, connection=connection.title)
    key = variable_value(connection.api_key_env)
    if not fits_in_header(key):
        raise unreadable(
            connection,
            gettext_noop(
                "The environment variable %(variable)s is not set, or does not hold a key. Set it "
                "to the key of “%(connection)s” and restart the site."
            ),
            variable=connection.api_key_env,
        )
    return key


def unreadable(connection: AiConnection, message: str, **params: str) -> AiKeyDecryptionError:
    return AiKeyDecryptionError(
        message, connection=connection.title, params={"connection": connection.title, **params}
    )


def fits_in_header(key: Secret) -> bool:
    return HEADER_VALUE.fullmatch(key.reveal()) is not None


def variable_value(name: str) -> Secret:
    return Secret(os.environ.get(name, "").strip())


def variable_refusal(connection: AiConnection) -> str | None:
    """Why the connection may not read its variable, as a message that does not quote the name.

    Without this rule, whoever edits a connection could send any variable to a server of their own.
    """
    name = connection.api_key_env
    if not VARIABLE.fullmatch(name) and name != usual_variable(connection):
        return gettext_noop(
            "The name of the environment variable must start with AIGATEWAY_ and end with _KEY or "
            "_TOKEN. A provider's usual variable, such as MISTRAL_API_KEY, is accepted only at "
            "that provider's own address."
        )
    if OWN_VARIABLE.search(name) or is_own_secret(variable_value(name)):
        return gettext_noop(
            "This environment variable is for one of the site's own secrets, which are never sent "
            "to a provider. Name another one."
        )
    return None


def usual_variable(connection: AiConnection) -> str | None:
    provider = registry.describe(connection.provider)
    if provider.place(connection.base_url, {}) and connection.base_url.startswith("https:"):
        return provider.key_variable
    return None


def is_own_secret(value: Secret) -> bool:
    return bool(value) and any(
        value.reveal() == own.reveal().strip() for own in vault.site_secrets()
    )
