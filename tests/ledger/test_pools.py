"""With Django's pool, a call that waits for its provider leaves the connection to others."""

from contextlib import contextmanager, nullcontext

import pytest
from django.db import connection, connections, transaction

from aigateway import AiRequest
from aigateway.models import AiConnection, AiUsageLog
from tests.calls import in_threads

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "postgresql", reason="Only PostgreSQL has a pool."),
]


@contextmanager
def iterating():
    rows = AiConnection.objects.iterator(chunk_size=1)
    next(rows)
    yield
    list(rows)


@contextmanager
def advisory_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(1)")
    yield


def open_cursor():
    return connection.cursor()


@pytest.mark.parametrize(
    ("caller", "is_given_back"),
    [
        (nullcontext, True),
        (transaction.atomic, False),
        (iterating, False),
        (open_cursor, False),
        (advisory_lock, False),
    ],
)
def test_a_connection_is_given_back_unless_its_caller_needs_it(
    provider, usage, call, caller, is_given_back
):
    available = []
    usual = provider.default

    def view():
        db = connections["default"]
        options = {**db.settings_dict["OPTIONS"], "pool": {"min_size": 1, "max_size": 1}}
        db.settings_dict = {**db.settings_dict, "OPTIONS": options}

        def answer(request):
            available.append(db.pool.get_stats()["pool_available"])
            return usual(request)

        provider.default = answer
        try:
            AiUsageLog.objects.count()
            with caller():
                call(AiRequest(usage, "Hi"))
            return AiUsageLog.objects.get().status
        finally:
            db.close()
            db.close_pool()

    assert in_threads(view, 1) == ["succeeded"]
    assert available == [int(is_given_back)]
