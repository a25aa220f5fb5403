"""Puts every bulk job on products among the actions of the dashboard's product list."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from oscar.core.loading import get_model

from aigateway import bulk
from aigateway.admin.bulk.views import may_run, propose_run
from aigateway.contrib.oscar.dashboard.site import site

Product = get_model("catalogue", "Product")


@dataclass(frozen=True)
class JobAction:
    """What Oscar expects of a bulk action: a label, and `execute()`."""

    job: bulk.BulkJob

    def __str__(self) -> str:
        return str(self.job.title)

    def execute(self, request: HttpRequest, products: QuerySet[Any]) -> HttpResponseBase:
        return propose_run(site, request, self.job, products)


def jobs_for(request: HttpRequest) -> list[bulk.BulkJob]:
    if not site.has_permission(request):
        return []
    jobs = (job for job in bulk.declared_jobs() if job.model._meta.concrete_model is Product)
    return [job for job in jobs if may_run(request, job)]


class JobActionsMixin:
    request: HttpRequest

    def get_actions(self) -> dict[str, Any]:
        # Oscar lowers the name that the form sends.
        ours = {f"ai_bulk_{job.name}".lower(): JobAction(job) for job in jobs_for(self.request)}
        return {**super().get_actions(), **ours}  # type: ignore[misc]
