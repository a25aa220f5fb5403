"""How a usage stands, as the overview, the usages, the tiers and the register all show it."""

from typing import Any

from django.contrib.admin.utils import display_for_field
from django.template.defaultfilters import yesno
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from aigateway.admin.common import display
from aigateway.admin.common.display import Gauge, Notice, Tone
from aigateway.admin.common.links import Links
from aigateway.calls.status import Status, statuses
from aigateway.guardrails import personal_data
from aigateway.models import AiUsageSetting
from aigateway.models.fields import AmountField, Field
from aigateway.services import explainer, register, registry
from aigateway.values import AiCapability, AiUsage, GuardrailMode, InactiveReason
from aigateway.values.compliance import AiComplianceState, AiComplianceStatus
from aigateway.values.money import from_units

DUTY_TONES: dict[AiComplianceState, Tone] = {
    AiComplianceState.MET: "good",
    AiComplianceState.NOT_MET: "bad",
    AiComplianceState.TO_REVIEW: "warning",
}


def is_internal(usage: AiUsage) -> bool:
    """The gateway's own usages are listed last, and never proposed."""
    return usage.module == "core"


def all_statuses() -> list[Status]:
    return statuses(sorted(registry.all(), key=is_internal))


class UsageState:
    def __init__(self, status: Status, links: Links) -> None:
        self.status = status
        self.row = row = register.row_of(status)
        self.url = links.to(AiUsageSetting, row.usage_id)
        self.fix_url = links.to_fix(status.route, row.inactive_reason)
        self.embeds = AiCapability.EMBEDDINGS in row.capabilities
        used_up = row.inactive_reason == InactiveReason.BUDGET_SPENT
        self.gauge = Gauge(row.spent, row.monthly_budget, row.currency, used_up)

    @classmethod
    def of_all(cls, links: Links) -> list["UsageState"]:
        return [cls(status, links) for status in all_statuses()]

    def name(self) -> SafeString:
        return display.link(self.row.usage_id, self.url)

    def badge(self) -> SafeString:
        if self.row.active:
            return display.badge(_("Running"), "good")
        if not self.row.enabled:
            return display.badge(_("Turned off"))
        return display.badge(_("Not running"), "bad")

    def why(self) -> str:
        route, currency = self.status.route, self.row.currency
        limits = {
            InactiveReason.BUDGET_SPENT: self.row.monthly_budget,
            InactiveReason.CAP_SPENT: route.shop.monthly_cap,
        }
        limit = self.row.inactive_reason and limits.get(self.row.inactive_reason)
        full_answer = from_units(route.full_answer_cost)
        if not limit or limit >= full_answer:
            return self.row.inactive_message
        # Such a limit is not used up, and next month will not help.
        return _(
            "One full answer can cost %(cost)s, which is more than the monthly limit of %(limit)s. "
            "Raise that limit, shorten the longest answer, or choose a cheaper model."
        ) % {"cost": display.exact(full_answer, currency), "limit": display.exact(limit, currency)}

    def notice(self) -> Notice:
        text = _("%(usage)s is not running. %(why)s") % {
            "usage": self.row.usage_id,
            "why": self.why(),
        }
        return Notice(text, "warning", self.fix_url, _("Fix this"))

    def duties(self) -> list[tuple[AiComplianceStatus, SafeString]]:
        return [
            (duty, display.badge(duty.state.label, DUTY_TONES[duty.state]))
            for duty in self.row.duties
        ]

    def changed_settings(self) -> list[tuple[object, str]]:
        """The register's other settings, where the merchant has moved them from their defaults."""
        return [
            (setting.verbose_name, shown_setting(setting, value, self.row.currency))
            for setting in register.OTHER_SETTINGS
            if (value := self.row.settings[setting.name]) != setting.get_default()
        ]

    def checks(self) -> list[tuple[str, object]]:
        return [
            (explainer.check_label(name), mode_label(name, mode))
            for name, mode in self.row.guardrails.items()
        ]


def mode_label(check: str, mode: str) -> object:
    """Personal data is replaced whatever the mode, so that check is only on or off."""
    if check == personal_data.NAME and mode != GuardrailMode.OFF:
        return _("Applied")
    return GuardrailMode(mode).label


def shown_setting(setting: Field, value: Any, currency: str) -> str:
    if isinstance(value, bool):
        return str(yesno(value))
    if isinstance(setting, AmountField) and value is not None:
        return display.exact(value, currency)
    return display_for_field(value, setting, "-")
