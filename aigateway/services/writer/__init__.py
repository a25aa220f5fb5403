"""Validates and saves the settings. Forms, serializers and commands all write through it.

A refusal is an `InvalidAiArgumentError`, whose `field` names the argument, or an
`AiResourceInUseError`; nothing is saved then. An omitted field keeps its value. An instance that is
passed in only says which row is meant, and is never changed: use the row that is returned.
"""

from aigateway.services.writer.connections import delete_connection, save_connection
from aigateway.services.writer.models import delete_model, restore_model, save_model
from aigateway.services.writer.pairs import offers as offers
from aigateway.services.writer.rows import check_unused as check_unused
from aigateway.services.writer.rows import rehearsing as rehearsing
from aigateway.services.writer.rows import writing as writing
from aigateway.services.writer.shop import (
    save_shop_settings,
    set_currency,
    set_enabled,
    set_european_union_only,
    set_exchange_rate,
    set_mcp_enabled,
    set_monthly_cap,
)
from aigateway.services.writer.tiers import assign_tier, delete_tier_assignment
from aigateway.services.writer.usages import (
    delete_usage_setting,
    restore_instructions,
    save_usage_setting,
)

# The names imported "as" themselves are for the rest of the package only.
__all__ = [
    "assign_tier",
    "delete_connection",
    "delete_model",
    "delete_tier_assignment",
    "delete_usage_setting",
    "restore_instructions",
    "restore_model",
    "save_connection",
    "save_model",
    "save_shop_settings",
    "save_usage_setting",
    "set_currency",
    "set_enabled",
    "set_european_union_only",
    "set_exchange_rate",
    "set_mcp_enabled",
    "set_monthly_cap",
]
