"""Checks that a connection can serve a model, for a tier, its fallback or a pinned usage."""

from collections.abc import Mapping

from django.utils.translation import gettext_noop

from aigateway.models import AiConnection, AiModel, AiTierAssignment, AiUsageSetting
from aigateway.services.writer import rows
from aigateway.services.writer.inputs import optional, refusal

READERS = {
    "connection": optional(rows.row_of(AiConnection)),
    "model": optional(rows.row_of(AiModel)),
}


def update_pair(
    row: AiTierAssignment | AiUsageSetting, values: Mapping[str, object], prefix: str = ""
) -> AiModel | None:
    """Apply what `values` says of an optional pair, and return its model if it has just been set.

    Clearing one half clears both, and a model attached to a connection brings that connection.
    """
    connection_field = f"{prefix}connection"
    model_field = f"{prefix}model"
    given = {name: values[name] for name in (connection_field, model_field) if name in values}
    if not any(given.values()):
        if given:
            rows.assign(row, {connection_field: None, model_field: None})
        return None
    rows.assign(row, given)
    model = rows.related(AiModel, row, model_field)
    if model is None:
        raise refusal(model_field, gettext_noop("Choose a model to go with the connection."))
    if connection_field not in given and model.connection_id:
        setattr(row, f"{connection_field}_id", model.connection_id)
    connection = rows.related(AiConnection, row, connection_field)
    if connection is None:
        raise refusal(connection_field, gettext_noop("Choose a connection to go with the model."))
    check_pair(connection, model, model_field)
    return model


def offers(connection: AiConnection, model: AiModel) -> bool:
    return model.provider == connection.provider and model.connection_id in (None, connection.pk)


def check_pair(connection: AiConnection, model: AiModel, field: str) -> None:
    if not offers(connection, model):
        raise refusal(
            field,
            gettext_noop("The connection “%(connection)s” does not offer the model “%(model)s”."),
            connection=connection.title,
            model=model.name,
        )
