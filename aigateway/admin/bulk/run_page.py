"""What the page of one bulk run shows, and what its buttons do.

Nothing here knows of the admin's layout, so another back office can show a run with it.
"""

from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from aigateway import bulk
from aigateway.admin.common import display
from aigateway.admin.common.fields import AmountFormField
from aigateway.admin.common.forms import SectionedForm
from aigateway.admin.common.links import Links
from aigateway.bulk import estimates, notices, store
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.models import (
    AiBulkItem,
    AiBulkRun,
    AiProposal,
    AiUsageLog,
    ItemStatus,
    ProposalStatus,
    RunStatus,
)
from aigateway.tools import FieldDiff, diff

SAMPLE_SIZE = 3
ITEMS_PER_PAGE = 50


def stage_of(now: bulk.Progress) -> str:
    """What the buttons on a page were offered for."""
    return f"{now.run.status} {now.left} {now.failed}"


class RunForm(SectionedForm):
    ceiling = AmountFormField(
        label=_("Spending ceiling"),
        help_text=_("For the whole run, sample included. It pauses rather than spend more."),
    )

    def __init__(self, data: QueryDict | None, run: AiBulkRun) -> None:
        super().__init__(data, initial={"ceiling": run.ceiling})
        self.run = run
        # Why the button did nothing, for the page that comes next.
        self.warning = ""
        self.set_unit(run.currency, "ceiling")

    def act(self) -> bool:
        """Do what the pressed button says. False if the form has errors to show."""
        button = self.data.get("do")
        if button == "stop":
            bulk.stop(self.run)
            return True
        estimates.refresh(self.run, force=True)
        self.warning = self.what_changed(bulk.progress(self.run))
        if self.warning:
            return True
        if button not in ("sample", "start", "retry") or not self.is_valid():
            return False
        try:
            bulk.start(
                self.run,
                ceiling=self.cleaned_data["ceiling"],
                sample=SAMPLE_SIZE if button == "sample" else 0,
                retry_failed=button == "retry",
            )
        except InvalidAiArgumentError as error:
            self.add_error("ceiling", error.translated())
            return False
        if self.run.is_active:
            bulk.launch(self.run)
        return True

    def what_changed(self, now: bulk.Progress) -> str:
        """The button agrees to what its page showed, and that page may be an old one."""
        if now.working or self.data.get("stage", stage_of(now)) != stage_of(now):
            return gettext("The run has moved on since that page was shown, so nothing was done.")
        try:
            is_dearer = now.run.most_per_item > Decimal(self.data.get("most", "Infinity"))
        except InvalidOperation:
            is_dearer = True
        if is_dearer:
            return gettext(
                "The estimate has risen since that page was shown, so nothing was started. "
                "Here is the new one."
            )
        return ""


class RunView:
    def __init__(self, run: AiBulkRun) -> None:
        now = bulk.progress(run)
        self.progress = now
        run = now.run
        self.run = run
        self.job = bulk.get_job(run.job)
        self.spent = display.rounded(run.spent, run.currency)
        self.ceiling = display.exact(run.ceiling, run.currency)
        self.likely = display.rounded(now.likely, run.currency)
        self.most = display.rounded(now.most, run.currency)
        self.sample_size = min(SAMPLE_SIZE, now.left)
        self.to_retry = now.failed + now.left
        self.working = now.working
        self.stage = stage_of(now)
        self.most_per_item = f"{run.most_per_item:f}"
        # A stopped run's last calls may still be ending.
        self.changing = self.working or store.has_worker(run)

    @property
    def reason(self) -> str:
        """Why the run is paused or waits."""
        return self.run.reason

    @property
    def badge(self) -> str:
        tone: display.Tone = "quiet"
        if self.run.reason or self.progress.interrupted:
            tone = "warning"
        elif self.run.status == RunStatus.FINISHED:
            tone = "warning" if self.progress.failed else "good"
        return display.badge(self.progress.status, tone)

    @property
    def state(self) -> str:
        """When this changes, more than the progress has, and the page loads itself again."""
        return f"{self.run.status} {self.working} {self.changing}"

    @property
    def command(self) -> str:
        """What to type, if nothing else will work on the run."""
        waits = self.run.status == RunStatus.QUEUED and not self.run.sample
        if waits and not (bulk.has_task_worker() or store.has_worker(self.run)):
            return f"python manage.py ai_bulk --resume {self.run.pk}"
        return ""

    def answers(self) -> list[tuple[AiProposal, list[FieldDiff]]]:
        latest = bulk.proposals_of(self.run)[:SAMPLE_SIZE]
        return [(proposal, diff(proposal)) for proposal in reversed(latest)]

    @cached_property
    def waiting_answers(self) -> int:
        return bulk.proposals_of(self.run).filter(status=ProposalStatus.PENDING).count()

    @cached_property
    def calls_in_flight(self) -> int:
        return store.in_flight(self.run).count()

    def items(self, status: ItemStatus, number: Any) -> "Page[AiBulkItem]":
        page = Paginator(store.items_of(self.run, status), ITEMS_PER_PAGE).get_page(number)
        page.object_list = store.with_names(self.job, page.object_list)
        return page

    def obstacles(self) -> list[notices.Obstacle]:
        return notices.obstacles(self.job, self.progress)

    def notices(self, links: Links) -> list[display.Notice]:
        return [
            display.Notice(
                obstacle.text,
                url=links.to_fix(obstacle.route, obstacle.reason),
                action=gettext("Open the setting"),
            )
            for obstacle in self.obstacles()
        ]

    def tools(self, links: Links) -> list[tuple[str, str]]:
        if not (self.progress.done or self.progress.failed or self.run.reason):
            return []
        return [
            (gettext("Review the answers"), links.to(AiProposal, q=self.run.correlation_id)),
            (gettext("Calls in the log"), links.to(AiUsageLog, q=self.run.correlation_id)),
        ]
