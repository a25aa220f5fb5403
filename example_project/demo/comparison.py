"""A comparison to look at on the first day. It runs only on the script, which costs nothing."""

from datetime import timedelta
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from aigateway import bulk
from aigateway.bulk.comparing import cases, comparisons
from aigateway.calls.routing import Target
from aigateway.calls.status import statuses
from aigateway.models import AiDailyTotal, AiModel
from aigateway.services import writer
from example_project.demo import script, sources
from example_project.shop.ai import copywriter

CASES = 8


@transaction.atomic
def add() -> None:
    """It is left queued, and starts with the demo's other runs."""
    if AiModel.objects.filter(name=script.BRIEF_MODEL):
        # Its models are at the last run's address, which may be another program's by now.
        for earlier in comparisons.all_comparisons():
            bulk.stop(earlier.run)
        return
    if not sources.is_scripted(copywriter):
        return
    job = next(job for job in bulk.declared_jobs() if job.usage == copywriter)
    teas = cases.from_job(job, CASES)
    if not teas:
        return
    usual = statuses([copywriter])[0].route.usable_target()
    brief = writer.save_model(
        provider=usual.model.provider,
        connection=usual.connection,
        name=script.BRIEF_MODEL,
        input_price="0.1",
        output_price="0.4",
        capabilities=usual.model.capabilities,
    )
    add_last_month()
    change = comparisons.CandidateChange(Target(usual.connection, brief))
    bulk.start(comparisons.create(copywriter, [change], teas, job=job.name).run)


def add_last_month() -> None:
    AiDailyTotal.objects.create(
        day=timezone.localdate().replace(day=1) - timedelta(days=1),
        usage_id=copywriter.id,
        provider="sample",
        model="sample",
        currency="USD",
        status="succeeded",
        count=240,
        input_tokens=60_000,
        output_tokens=43_200,
        cost=Decimal("0.2328"),
    )
