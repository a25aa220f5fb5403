"""The register of AI usages: what each is for, where its data goes, and how it stands."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from decimal import Decimal
from uuid import UUID

from aigateway.calls.routing import Target
from aigateway.calls.status import Status, statuses
from aigateway.declarations import ExternalUsage
from aigateway.models import AiUsageSetting
from aigateway.providers.registry import describe
from aigateway.services import explainer, registry
from aigateway.services.registry import transparency
from aigateway.values import (
    AiAudience,
    AiCapability,
    AiJurisdiction,
    AiTier,
    AiTransparency,
    AiUsage,
    GuardrailMode,
    InactiveReason,
)
from aigateway.values.compliance import AiComplianceStatus
from aigateway.values.locales import speaking

__all__ = ["row", "rows"]

# The layers above append to these. Each of the first returns the codes of the risks that it sees
# in a usage. It runs for every row, so it rules out what it can before any query.
risk_finders: list[Callable[[AiUsage], Iterable[str]]] = []
token_finders: list[Callable[[], Iterable["TokenRow"]]] = []


@dataclass(frozen=True)
class Destination:
    """Where a usage's requests go. `connection` is its code."""

    # An `AiProvider`, or the name of a provider that the shop added.
    provider: str
    model: str
    model_id: int
    connection: str
    connection_id: int
    connection_title: str
    jurisdiction: AiJurisdiction

    @property
    def provider_label(self) -> str:
        return str(describe(self.provider).label)


@dataclass(frozen=True, kw_only=True)
class RegisterRow:
    """`monthly_budget` and `spent`, which is this month's, are in `currency`."""

    usage_id: str
    module: str
    purpose: str
    audience: AiAudience
    capabilities: tuple[AiCapability, ...]
    tier: AiTier
    declared_tier: AiTier
    pinned: bool
    # It pays an outside service, so it has no destination and its tiers mean nothing.
    external: bool
    destination: Destination | None
    fallback: Destination | None
    enabled: bool
    inactive_reason: InactiveReason | None
    inactive_message: str
    monthly_budget: Decimal | None
    spent: Decimal
    currency: str
    transparency: AiTransparency
    duties: tuple[AiComplianceStatus, ...]
    guardrails: Mapping[str, GuardrailMode] = field(hash=False)
    # None while prompts are not stored.
    prompt_retention_days: int | None
    risks: tuple[str, ...]
    # The stored value of each of `OTHER_SETTINGS`. None follows the declaration or the default.
    settings: Mapping[str, object] = field(hash=False)

    @property
    def active(self) -> bool:
        return self.inactive_reason is None


# The usage's settings that have no attribute above. A new one is listed here by itself.
OTHER_SETTINGS = [
    setting
    for setting in AiUsageSetting.setting_fields()
    if not setting.is_relation and setting.name not in {each.name for each in fields(RegisterRow)}
]


@dataclass(frozen=True)
class TokenRow:
    """An outside assistant whose MCP token opens `risks`. It brings its own model."""

    token_id: UUID
    name: str
    risks: tuple[str, ...]


def token_rows() -> list[TokenRow]:
    return [row for find in token_finders for row in find()]


def rows(locale: str | None = None) -> list[RegisterRow]:
    """Every declared usage, with or without a settings row, in one query."""
    # The purposes are the shop's own text, which may exist in a language that ours does not.
    with speaking(locale) if locale else nullcontext():
        return [row_of(status) for status in statuses(registry.all())]


def row(usage: AiUsage | str) -> RegisterRow:
    return row_of(statuses([registry.get(usage)])[0])


def row_of(status: Status) -> RegisterRow:
    route, reason = status.route, status.inactive_reason
    usage, setting = route.usage, route.setting
    return RegisterRow(
        usage_id=usage.id,
        module=usage.module,
        purpose=str(usage.purpose),
        audience=usage.audience,
        capabilities=tuple(sorted(usage.capabilities)),
        tier=route.tier,
        declared_tier=usage.tier,
        pinned=setting.model_id is not None,
        external=isinstance(usage, ExternalUsage),
        destination=destination_of(route.target),
        fallback=destination_of(route.fallback),
        enabled=setting.enabled,
        inactive_reason=reason,
        inactive_message=explainer.explain_inactive_route(route, reason) if reason else "",
        monthly_budget=setting.monthly_budget,
        spent=status.spent,
        currency=route.shop.currency,
        transparency=usage.transparency,
        duties=tuple(transparency.duties(route)),
        guardrails=dict(sorted(route.guardrails.items())),
        prompt_retention_days=setting.prompt_retention_days if setting.store_prompts else None,
        risks=tuple(risk for find in risk_finders for risk in find(usage)),
        settings={each.name: each.value_from_object(setting) for each in OTHER_SETTINGS},
    )


def destination_of(target: Target | None) -> Destination | None:
    if target is None:
        return None
    connection, model = target.connection, target.model
    return Destination(
        provider=describe(connection.provider).name,
        model=model.name,
        model_id=model.pk,
        connection=connection.code,
        connection_id=connection.pk,
        connection_title=connection.title,
        jurisdiction=target.place.jurisdiction,
    )
