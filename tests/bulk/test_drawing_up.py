"""Drawing up a run takes time in proportion to its rows, however many answers are waiting."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from aigateway import bulk
from aigateway.models import AiBulkItem, AiProposal
from tests.bulk.jobs import go, stock

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_database_is_never_asked_to_match_new_items_with_proposals(model, job):
    """PostgreSQL has no statistics on new items, and would read every proposal for each."""
    stock(5)
    go(bulk.create_run(job, limit=2))

    with CaptureQueriesContext(connection) as queries:
        run = bulk.create_run(job)

    assert bulk.progress(run).skipped == 2
    on_proposals = [query["sql"] for query in queries if AiProposal._meta.db_table in query["sql"]]
    assert on_proposals
    assert [sql for sql in on_proposals if AiBulkItem._meta.db_table in sql] == []
