"""Records each item's state around its call, so that a killed worker pays for no row twice.

The item is marked as sent before its request leaves, and its answer is saved before the call is
settled. The next worker can then tell what was never asked, what is paid for and still there, and
what may have been billed.
"""

import hashlib
import json
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.utils.translation import gettext_noop

from aigateway.bulk import store
from aigateway.bulk.answers import ItemError
from aigateway.ledger import database
from aigateway.models import AiBulkItem, ItemStatus
from aigateway.tools.approvals.sources import Source
from aigateway.values import AiProvenance, AiResponse


def fingerprint(source: Source, before: dict[str, Any]) -> str:
    """Of what was asked, and of what the answer would replace."""
    question = json.dumps([source.digest, before], sort_keys=True)
    return hashlib.sha256(question.encode()).hexdigest()


def note_sent(item: AiBulkItem) -> None:
    write(item, "status = %s, label = %s", ItemStatus.SENT.value, item.label)


def save(item: AiBulkItem, asked: str, response: AiResponse) -> None:
    receipt = {
        "asked": asked,
        # Escaped, since PostgreSQL refuses a NUL even inside JSON.
        "text": json.dumps(response.text),
        "has_data": response.data is not None,
        "log_id": str(response.log_id),
        "provenance": response.provenance and response.provenance.to_dict(),
    }
    write(item, "receipt = %s", json.dumps(receipt))


@database.retried
def write(item: AiBulkItem, assignments: str, *values: str) -> None:
    """In SQL, since the ORM would make these two writes an eighth of a run's work."""
    table = AiBulkItem._meta.db_table
    statement = f"UPDATE {table} SET {assignments} WHERE id = %s AND status IN (%s, %s)"
    with store.queued_for_writing(), database.connection().cursor() as cursor:
        cursor.execute(statement, [*values, item.pk, *map(str, store.IN_PROGRESS)])


def read(receipt: dict[str, Any], asked: str) -> AiResponse:
    """The saved answer. Its cost is in the log and in the run's total already."""
    if receipt["asked"] != asked:
        raise ItemError(gettext_noop("It was changed after its answer was paid for."))
    text = json.loads(receipt["text"])
    return AiResponse(
        text=text,
        data=json.loads(text) if receipt["has_data"] else None,
        cost=Decimal(0),
        log_id=UUID(receipt["log_id"]),
        provenance=AiProvenance.from_stored(receipt["provenance"]),
    )
