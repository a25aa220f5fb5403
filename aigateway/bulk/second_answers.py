"""Pays for the answer that a reviewer asks for again, as part of the run that gave the first."""

from django.db.models import F, QuerySet, Value
from django.utils.translation import gettext_noop

from aigateway.actors import current_request
from aigateway.calls.call import Call
from aigateway.calls.ceiling import CostCeiling
from aigateway.calls.runtime import SYNC, finish
from aigateway.exceptions import AiCostCeilingError
from aigateway.ledger import database
from aigateway.models import AiBulkRun, RunStatus, database_alias
from aigateway.models.fields import AmountField
from aigateway.services import gateway
from aigateway.tools import ToolError
from aigateway.values import AiRequest, AiResponse
from aigateway.values.validation import as_uuid

NO_LIMIT = 99_999_999


def complete(request: AiRequest) -> AiResponse:
    """The request's correlation id names its run, which may have been purged since."""
    runs = runs_with(request.correlation_id or "")
    run = runs.first()
    if run is None:
        return gateway.complete(request)
    # A finished run's ceiling can no longer be raised, so there only the budgets can refuse.
    is_finished = run.status == RunStatus.FINISHED
    room = NO_LIMIT if is_finished else max(run.ceiling - run.spent, 0)
    ceiling = CostCeiling(room, run.currency)
    call = Call(request, SYNC, http_request=current_request.get(), ceiling=ceiling)
    try:
        return finish(call.response())
    except AiCostCeilingError:
        message = gettext_noop(
            "Asking again could cross the spending ceiling of run %(number)s. Raise it first."
        )
        raise ToolError(message, params={"number": run.pk}) from None
    finally:
        database.retried(runs.update)(spent=F("spent") + Value(ceiling.cost, AmountField()))


def runs_with(correlation_id: str) -> QuerySet[AiBulkRun]:
    uuid = as_uuid(correlation_id.partition(":")[2])
    runs = AiBulkRun.objects.using(database_alias())
    return runs.filter(uuid=uuid) if uuid else runs.none()
