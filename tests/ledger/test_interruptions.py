"""Calls that are cut at awkward moments."""

import asyncio
import gc
import io
import threading
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from asgiref.sync import async_to_sync, sync_to_async
from django.core import serializers
from django.core.management import call_command
from django.db import OperationalError, connection, transaction

from aigateway import AiRequest, AiUsageViolationError, signals
from aigateway.models import AiStoredPrompt, AiUsageLog
from aigateway.services import gateway, writer
from tests.calls import ask, attempt, counted, only_row, until
from tests.loopback import chat_deltas

pytestmark = pytest.mark.django_db(transaction=True)


def test_calls_left_behind_by_a_closing_loop_are_settled_and_stop_no_other(provider, usage):
    async def view():
        calls = [gateway.acomplete(AiRequest(usage, "Hi")) for _ in range(20)]
        await asyncio.gather(*calls, gateway.acomplete(AiRequest("shop.unknown", "Hi")))

    for _ in range(3):
        with pytest.raises(LookupError):
            async_to_sync(view)()
    assert not AiUsageLog.objects.filter(status="pending").exists()
    assert asyncio.run(gateway.acomplete(AiRequest(usage, "Hi"))).text == "Green tea."


def test_a_task_that_outlives_its_view_keeps_its_answer(provider, usage):
    view_returned = threading.Event()
    provider.answers()
    provider.replies[0].before = [lambda: view_returned.wait(10)]

    async def view():
        task = asyncio.create_task(gateway.acomplete(AiRequest(usage, "Hi")))
        await until(lambda: provider.requests)
        return [task]

    async def server():
        (task,) = await sync_to_async(async_to_sync(view), thread_sensitive=False)()
        view_returned.set()
        return await task

    assert asyncio.run(server()).log_id == only_row(status="succeeded").pk


def test_a_call_cancelled_at_any_step_is_settled_and_signalled(provider, usage):
    heard = []

    def receiver(log, **kwargs):
        heard.append(log.pk)

    async def cancel_after(steps):
        task = asyncio.create_task(gateway.acomplete(AiRequest(usage, "Hi")))
        for _ in range(steps):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    signals.call_settled.connect(receiver)
    for steps in range(1, 200, 4):
        asyncio.run(cancel_after(steps))
    signals.call_settled.disconnect(receiver)
    rows = list(AiUsageLog.objects.all())
    assert sorted(heard) == sorted(row.pk for row in rows)
    assert counted(usage) == (sum(row.cost for row in rows), 0)


def test_a_stream_that_is_collected_in_the_middle_of_a_query_is_settled(provider, usage):
    cycle = [gateway.stream(AiRequest(usage, "Hi"))]
    cycle.append(cycle)
    next(cycle[0])
    queries = []

    def collect_meanwhile(execute, sql, *args):
        queries.append(sql)
        gc.collect()
        return execute(sql, *args)

    with connection.execute_wrapper(collect_meanwhile):
        del cycle
        AiUsageLog.objects.count()
    assert (len(queries), only_row().status) == (1, "aborted")


def test_a_stream_cut_by_the_end_of_its_loop_says_so(provider, usage):
    provider.sends(*chat_deltas("Green "), 0.2, *chat_deltas("tea."))
    events = gateway.astream(AiRequest(usage, "Hi"))

    async def next_event():
        return await anext(events)

    asyncio.run(next_event())
    with pytest.raises(AiUsageViolationError, match="sync view"):
        asyncio.run(next_event())
    assert only_row().status == "aborted"


def test_a_prompt_that_cannot_be_stored_loses_no_cost_and_stops_no_call(provider, usage):
    def refuse_prompts(execute, sql, *args):
        if "INSERT INTO aigateway_aistoredprompt" in sql:
            raise OperationalError(1366, "Incorrect string value")
        return execute(sql, *args)

    writer.save_usage_setting(usage, store_prompts=True)
    with connection.execute_wrapper(refuse_prompts):
        assert [attempt(usage) for _ in range(2)] == ["ok", "ok"]
    assert AiUsageLog.objects.filter(status="succeeded").count() == 2
    assert not AiStoredPrompt.objects.exists()


def test_what_waits_for_an_emptied_database_is_forgotten(route, usage):
    route()
    with transaction.atomic():
        ask(usage)
        transaction.set_rollback(True)
    call_command("flush", interactive=False)
    route()
    assert ask(usage).log_id == only_row().pk


def test_a_change_of_the_clocks_expires_no_hold(provider, usage, settings):
    settings.USE_TZ = False
    just_before = datetime(2026, 3, 29, 0, 59, 50, tzinfo=UTC).timestamp()
    with (
        time_machine.travel(just_before) as clock,
        gateway.stream(AiRequest(usage, "Hi")) as events,
    ):
        next(events)
        clock.shift(timedelta(seconds=15))
        ask(usage)
        assert only_row(status="pending")


def test_a_dump_loads_again(provider, usage):
    ask(usage)
    dump = io.StringIO()
    call_command("dumpdata", "aigateway", stdout=dump)
    before = list(AiUsageLog.objects.values("cost", "hold"))
    AiUsageLog.objects.all().delete()
    for row in serializers.deserialize("json", dump.getvalue()):
        row.save()
    assert list(AiUsageLog.objects.values("cost", "hold")) == before
