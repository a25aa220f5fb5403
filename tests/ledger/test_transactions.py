import asyncio
from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.core.signals import request_finished
from django.db import OperationalError, connection, transaction
from django.test import TestCase

from aigateway import AiLedgerUnavailableError, AiRequest
from aigateway.models import AiDailyTotal, AiUsageLog
from aigateway.services import gateway, registry, writer
from tests.calls import ask, attempt, counted, in_threads, only_row

pytestmark = pytest.mark.django_db(transaction=True)
servers_only = pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer.")
PENNY = Decimal("0.01")


def end_request():
    request_finished.send(None)


def test_a_rollback_keeps_the_row_the_spend_and_the_rate_count(penny_provider, usage):
    writer.save_usage_setting(usage, requests_per_day=1)
    with transaction.atomic():
        response = ask(usage)
        assert attempt(usage) == "AiRateLimitExceededError"
        transaction.set_rollback(True)
    assert attempt(usage) == "AiRateLimitExceededError"
    assert only_row(status="succeeded").pk == response.log_id
    assert counted(usage) == (PENNY, 0)
    assert AiDailyTotal.objects.get(status="rejected").count == 2


@pytest.mark.parametrize("inner", [True, False])
@pytest.mark.parametrize("outer", [True, False])
def test_each_call_counts_once_whatever_rolls_back(penny_provider, usage, inner, outer):
    with transaction.atomic():
        ask(usage)
        with transaction.atomic():
            async_to_sync(gateway.acomplete)(AiRequest(usage, "Hi"))
            transaction.set_rollback(inner)
        ask(usage)
        transaction.set_rollback(outer)
    end_request()
    assert AiUsageLog.objects.filter(status="succeeded").count() == 3
    assert (counted(usage), AiDailyTotal.objects.get().count) == ((3 * PENNY, 0), 3)


def test_a_stream_outlives_the_transaction_that_it_began_in(provider, usage):
    with transaction.atomic():
        events = gateway.stream(AiRequest(usage, "Hi"))
        next(events)
        transaction.set_rollback(True)
    cost = list(events)[-1].response.cost
    assert only_row().status == "succeeded"
    end_request()
    assert counted(usage) == (cost, 0)


def test_a_stream_may_end_in_a_broken_transaction(provider, usage):
    events = gateway.stream(AiRequest(usage, "Hi"))
    next(events)
    with transaction.atomic():
        transaction.set_rollback(True)
        cost = list(events)[-1].response.cost
    end_request()
    assert (only_row().status, counted(usage)) == ("succeeded", (cost, 0))


def test_a_setting_that_is_rolled_back_is_forgotten(provider, usage):
    with transaction.atomic():
        writer.set_enabled(False)
        registry.is_active(usage)
        transaction.set_rollback(True)
    assert attempt(usage) == "ok"


@servers_only
def test_no_lock_is_held_while_the_provider_works(provider, usage):
    with transaction.atomic():
        writer.save_usage_setting(usage, monthly_budget="5")
        with gateway.stream(AiRequest(usage, "Hi")) as events:
            next(events)
            assert in_threads(lambda: attempt(usage), 1) == ["ok"]


@servers_only
def test_a_connection_that_the_server_dropped_is_reopened(provider, usage):
    ask(usage)
    whoami, kill = {
        "postgresql": ("SELECT pg_backend_pid()", "SELECT pg_terminate_backend(%s, 5000)"),
        "mysql": ("SELECT connection_id()", "KILL %s"),
    }[connection.vendor]
    with connection.cursor() as cursor:
        cursor.execute(whoami)
        own_id = cursor.fetchone()
    in_threads(lambda: connection.cursor().execute(kill, own_id), 1)
    assert attempt(usage) == "ok"


def refusing(words):
    def wrapper(execute, sql, *args):
        if words in sql:
            raise OperationalError("disk I/O error")
        return execute(sql, *args)

    return connection.execute_wrapper(wrapper)


def test_the_provider_is_not_called_unless_the_row_is_written(provider, usage):
    with refusing("INSERT INTO aigateway_aiusagelog"), pytest.raises(AiLedgerUnavailableError):
        ask(usage)
    assert (provider.requests, counted(usage)) == ([], (0, 0))


def test_a_paid_answer_is_returned_and_settled_later(provider, usage):
    with refusing("UPDATE aigateway_aiusagelog"):
        response = ask(usage)
    assert (response.text, only_row().status) == ("Green tea.", "pending")
    end_request()
    assert (only_row().status, counted(usage)) == ("succeeded", (response.cost, 0))


def test_a_commit_that_was_not_acknowledged_is_not_made_twice(provider, usage):
    commits = []

    def lose_acknowledgement(execute, sql, *args):
        result = execute(sql, *args)
        if sql.startswith(("COMMIT", "SET TRANSACTION")) and len(commits) < 2:
            commits.append(sql)
            raise OperationalError("connection lost")
        return result

    with connection.execute_wrapper(lose_acknowledgement):
        cost = ask(usage).cost
    assert (len(commits), only_row().status, counted(usage)) == (2, "succeeded", (cost, 0))


def test_asyncio_run_may_be_called_twice(provider, usage):
    for _ in range(2):
        assert asyncio.run(gateway.acomplete(AiRequest(usage, "Hi"))).text == "Green tea."


class TestInsideAShopsTestCase(TestCase):
    @pytest.fixture(autouse=True)
    def _fixtures(self, provider, usage):
        self.request = AiRequest(usage, "Hi")

    async def test_calls_use_the_tests_own_transaction(self):
        await gateway.acomplete(self.request)
        assert await AiUsageLog.objects.acount() == 1

    def test_nothing_is_written_again_after_the_tests_rollback(self):
        with transaction.atomic():
            gateway.complete(self.request)
            transaction.set_rollback(True)
        gateway.complete(self.request)
        assert AiUsageLog.objects.count() == 1
