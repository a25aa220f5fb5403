"""The steps from an empty shop to a first answer. Each is read from the settings, never stored."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from aigateway.admin.common.links import Links
from aigateway.admin.providers.model_choices import Offers
from aigateway.admin.usages.usage_state import UsageState, all_statuses, is_internal
from aigateway.calls.status import Status
from aigateway.models import (
    AiConnection,
    AiDailyTotal,
    AiModel,
    AiShopSetting,
    AiTierAssignment,
    AiUsageSetting,
    database_alias,
)
from aigateway.values import AiCallStatus, InactiveReason


@dataclass(frozen=True)
class SetupStep:
    title: str
    detail: str
    done: bool
    url: str


def next_step(links: Links) -> SetupStep | None:
    return next((step for step in steps(links, all_statuses()) if not step.done), None)


def steps(links: Links, every: list[Status]) -> list[SetupStep]:
    """Empty once the shop is set up."""
    snapshot = every[0].route.snapshot
    wanted = [s for s in every if s.route.setting.enabled and not is_internal(s.route.usage)]
    routes = [status.route for status in wanted]
    has_model = any(status.route.target for status in every) or bool(snapshot.tiers)
    unbudgeted = [route for route in routes if route.switched_off == InactiveReason.NO_BUDGET]
    has_budget = any(route.setting.monthly_budget for route in routes) or bool(
        snapshot.shop.monthly_cap and not unbudgeted
    )
    first = next(iter(unbudgeted or routes), None)
    answers = AiDailyTotal.objects.using(database_alias()).filter(status=AiCallStatus.SUCCEEDED)
    result = [
        SetupStep(
            _("Connect a provider"),
            _("Paste the key of your account at Mistral, OpenAI, Anthropic or another provider."),
            bool(snapshot.connections),
            links.to(AiConnection, view="add"),
        ),
        *(() if has_model else pricing(links)),
        SetupStep(
            _("Choose the models"),
            _("One each for quick, everyday and demanding work."),
            has_model,
            links.to(AiTierAssignment),
        ),
        SetupStep(
            _("Set a monthly budget"),
            _("A call that would cross it is refused, so the bill holds no surprise."),
            has_budget,
            links.to_field(AiUsageSetting, first.usage.id, "monthly_budget")
            if first
            else links.to_field(AiShopSetting, None, "monthly_cap"),
        ),
        *unblocking(links, wanted),
        SetupStep(
            _("Try it"),
            _("Ask a question, and see the answer and what it cost."),
            answers.exists(),
            links.to_try(),
        ),
    ]
    # A shop that runs is not sent back to the start because a usage has stopped.
    return [] if result[-1].done and has_model and has_budget else result


def pricing(links: Links) -> list[SetupStep]:
    """For a provider of which the catalogue knows no model."""
    offers = Offers()
    if offers.costs or not offers.connections:
        return []
    if offers.targets:
        detail = _("Enter what the provider charges for it, or 0 if it is free.")
        return [
            SetupStep(
                _("Give a model its price"), detail, False, links.to(AiModel, price="missing")
            )
        ]
    detail = _("Import the provider's list from the connection's page, or add a model by hand.")
    url = links.to(AiConnection, offers.connections[0].pk)
    return [SetupStep(_("Add the provider's models"), detail, False, url)]


def unblocking(links: Links, wanted: list[Status]) -> list[SetupStep]:
    """For a first usage that has a model and a budget, and still does not run."""
    ready = [s for s in wanted if s.route.target and s.route.setting.monthly_budget]
    if not ready or not all(status.inactive_reason for status in ready):
        return []
    first = UsageState(ready[0], links)
    title = _("Get %(usage)s running") % {"usage": first.row.usage_id}
    return [SetupStep(title, first.why(), False, first.fix_url)]
