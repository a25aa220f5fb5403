"""Writes the stored settings as plain JSON values."""

from decimal import Decimal
from typing import Any

from django.db.models import ForeignKey

from aigateway import declarations
from aigateway.models import AiConnection, AiModel, AiShopSetting, AiTierAssignment, AiUsageSetting
from aigateway.models.fields import Field
from aigateway.models.shop import Setting
from aigateway.services.writer import rows
from aigateway.values import AiTier
from aigateway.values.money import EXACT

Json = dict[str, Any]

FORMAT = 1


def document(*, every_model: bool = False) -> Json:
    """Every site has the shipped models, so only those in use are listed, unless `every_model`."""
    tiers = {row.tier: row for row in rows.stored(AiTierAssignment)}
    usages = {row.usage_id: row for row in rows.stored(AiUsageSetting)}
    in_use = {row.model_id for row in usages.values()}
    in_use |= {row.model_id for row in tiers.values()}
    in_use |= {row.fallback_model_id for row in tiers.values()}
    models = [
        row
        for row in rows.stored(AiModel).select_related("connection")
        if every_model or row.origin != AiModel.Origin.SHIPPED or row.base_model or row.pk in in_use
    ]
    connections = rows.stored(AiConnection).order_by("code")
    return {
        "format": FORMAT,
        "shop": values_of(AiShopSetting.load()),
        "connections": {row.code: connection_entry(row) for row in connections},
        "models": [model_entry(row) for row in sorted(models, key=AiModel.natural_key)],
        # Empty tiers and untouched usages are listed, so that an import resets them too.
        "tiers": {
            tier: values_of(tiers[tier]) if tier in tiers else None for tier in AiTier.values
        },
        "usages": {
            usage_id: values_of(usages.get(usage_id) or AiUsageSetting())
            for usage_id in sorted(declarations.usages)
        },
    }


def connection_entry(row: AiConnection) -> Json:
    return values_of(row) | {"jurisdiction": row.actual_jurisdiction.value, "details": row.details}


def model_entry(row: AiModel) -> Json:
    entry = {**model_key(row), "origin": row.origin}
    if row.base_model:
        entry["base_model"] = row.base_model
    # A shipped model's values are those of the release that each site runs.
    return entry if row.origin == AiModel.Origin.SHIPPED else entry | values_of(row)


def model_key(row: AiModel) -> Json:
    provider, name, connection = row.natural_key()
    return {"provider": provider, "name": name, "connection": connection or None}


def values_of(row: Setting) -> Json:
    """Secrets are not among them: their columns are not editable."""
    return {field.name: value_of(row, field) for field in row.setting_fields()}


def value_of(row: Setting, field: Field) -> object:
    value = field.value_from_object(row)
    if isinstance(field, ForeignKey):
        value = rows.related(field.related_model, row, field.name)
    match value:
        case AiConnection():
            return value.code
        case AiModel():
            return model_key(value)
        case Decimal():
            return f"{EXACT.normalize(value):f}"
        case None | bool() | int() | float() | str() | list() | dict():
            return value
    return field.value_to_string(row)
