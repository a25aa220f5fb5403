"""Jobs that ask a model about many rows, and put the answers in the approval queue."""

from aigateway.bulk import checks  # noqa: F401
from aigateway.bulk.answers import ItemError
from aigateway.bulk.background import has_task_worker as has_task_worker
from aigateway.bulk.background import in_thread, launch, work_on
from aigateway.bulk.declaring import declare_bulk_job
from aigateway.bulk.declaring import declared_jobs as declared_jobs
from aigateway.bulk.declaring import get_job as get_job
from aigateway.bulk.jobs import BulkJob, Prompt
from aigateway.bulk.runs import create_run, start, stop
from aigateway.bulk.runs import runs_open_to as runs_open_to
from aigateway.bulk.store import proposals_of
from aigateway.bulk.tally import Progress, progress
from aigateway.bulk.translation.declaring import declare_translation_job
from aigateway.bulk.worker import work

# The names imported "as" themselves are for the rest of the package only.
__all__ = [
    "BulkJob",
    "ItemError",
    "Progress",
    "Prompt",
    "create_run",
    "declare_bulk_job",
    "declare_translation_job",
    "in_thread",
    "launch",
    "progress",
    "proposals_of",
    "start",
    "stop",
    "work",
    "work_on",
]
