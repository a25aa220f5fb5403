"""What a call has spent stays spent, however its transaction and its process end."""

import multiprocessing
import os
import signal
from contextlib import suppress
from decimal import Decimal

import pytest
from django.db import connection, connections, transaction

from aigateway.ledger import journal
from aigateway.ledger.flags import Flag
from aigateway.models import AiAlert, AiDailyTotal, AiStoredPrompt, AiUsageLog
from aigateway.services import writer
from tests.calls import ask, attempt, counted, in_threads, only_row
from tests.ledger.test_transactions import refusing

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
sqlite_only = pytest.mark.skipif(connection.vendor != "sqlite", reason="The journal is SQLite's.")
PENNY = Decimal("0.01")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def in_forked_worker(job):
    """As Celery's prefork pool runs it: no exit handler runs, and no request ends."""
    connections.close_all()
    worker = multiprocessing.get_context("fork").Process(target=job)
    worker.start()
    # Connected already, so that only the ledger's own writes can find what the worker leaves.
    connection.ensure_connection()
    worker.join(60)


@pytest.mark.parametrize("end", [lambda: transaction.set_rollback(True), die])
def test_workers_that_never_commit_cannot_spend_a_budget_twice(penny_provider, usage, end):
    def job():
        with transaction.atomic():
            attempt(usage)
            end()

    writer.save_usage_setting(usage, monthly_budget="0.03")
    for _ in range(5):
        in_forked_worker(job)

    assert attempt(usage) == "AiBudgetExceededError"
    assert len(penny_provider.requests) == 3
    assert AiUsageLog.objects.filter(status="succeeded").count() == 3
    assert counted(usage) == (3 * PENNY, 0)
    assert AiDailyTotal.objects.get(status="rejected").count == 3


def test_callers_that_roll_back_side_by_side_get_exactly_the_budget(penny_provider, usage):
    def job():
        connection.ensure_connection()
        connection.transaction_mode = "IMMEDIATE"
        with transaction.atomic():
            outcome = attempt(usage)
            transaction.set_rollback(True)
        return [outcome, attempt(usage)]

    writer.save_usage_setting(usage, monthly_budget="0.07")
    assert sum(outcomes.count("ok") for outcomes in in_threads(job, 6)) == 7
    assert counted(usage) == (7 * PENNY, 0)


def test_a_settlement_that_an_outage_put_off_outlives_its_process(provider, usage):
    def job():
        with refusing("UPDATE aigateway_aiusagelog"):
            ask(usage, "Which tea?")
        die()

    writer.save_usage_setting(usage, store_prompts=True)
    in_forked_worker(job)
    first = only_row(status="pending").pk
    cost = ask(usage, "Which tea?").cost

    assert only_row(pk=first).status == "succeeded"
    assert "Which tea?" in AiStoredPrompt.objects.get(pk=first).prompt
    assert counted(usage) == (2 * cost, 0)


def test_whoever_connects_next_reads_what_was_rolled_back(penny_provider, usage):
    writer.save_usage_setting(usage, monthly_budget="0.01")
    with transaction.atomic():
        ask(usage)
        transaction.set_rollback(True)
    assert in_threads(AiUsageLog.objects.count, 1) == [1]
    assert AiAlert.objects.count() == 1


@sqlite_only
def test_a_transaction_or_savepoint_that_is_managed_by_hand_loses_nothing(penny_provider, usage):
    with transaction.atomic():
        savepoint = connection.savepoint()
        ask(usage)
        transaction.savepoint_rollback(savepoint)
    transaction.set_autocommit(False)
    try:
        ask(usage)
        transaction.rollback()
    finally:
        transaction.set_autocommit(True)
    ask(usage)
    assert counted(usage) == (3 * PENNY, 0)


@sqlite_only
def test_a_flag_survives_a_rollback(provider, usage):
    with suppress(ZeroDivisionError), transaction.atomic():
        Flag("resting").set("a", 60)
        raise ZeroDivisionError
    ask(usage)
    assert Flag("resting").is_set("a")


@sqlite_only
@pytest.mark.parametrize("roll_back", [True, False])
def test_nothing_is_left_beside_the_database(provider, usage, roll_back):
    with transaction.atomic():
        ask(usage)
        assert journal.folder_of(connection).exists()
        transaction.set_rollback(roll_back)
    if roll_back:
        ask(usage)
    assert not journal.folder_of(connection).exists()


@sqlite_only
def test_no_call_is_made_in_a_transaction_unless_the_journal_can_be_written(provider, usage):
    obstacle = journal.folder_of(connection).path
    obstacle.touch()
    try:
        with transaction.atomic():
            assert attempt(usage) == "AiLedgerUnavailableError"
    finally:
        obstacle.unlink()
    assert provider.requests == []
