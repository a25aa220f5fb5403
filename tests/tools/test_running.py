import asyncio
import json
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import pytest
import time_machine
from asgiref.sync import async_to_sync, sync_to_async
from django.core.exceptions import PermissionDenied, SynchronousOnlyOperation
from django.utils import timezone
from django.utils.translation import gettext_lazy

from aigateway import AiMessage, AiRequest, AiToolCall, tools
from aigateway.actors import fingerprint
from aigateway.models import AiProposal, AiToolCallLog
from aigateway.services import gateway
from aigateway.tools import ToolContext
from tests.shop.models import Product
from tests.tools.fixtures import GET, SEARCH, VIEW, propose

pytestmark = pytest.mark.django_db


def probe(context):
    return tools.call("shop_probe", {}, context)


def raising(error):
    def body(context):
        raise error

    return body


@dataclass
class Line:
    price: Decimal


@pytest.mark.parametrize(
    ("returned", "data"),
    [
        (None, {}),
        ("text", {"output": "text"}),
        (0, {"result": 0}),
        ((n for n in (1, 2)), {"data": [1, 2]}),
        (Line(Decimal("1.50")), {"price": "1.50"}),
        ({"on": date(2030, 1, 2), "a": gettext_lazy("Tea")}, {"on": "2030-01-02", "a": "Tea"}),
        ({"kinds": {"b", "a"}, "text": "a\0\ud800"}, {"kinds": ["a", "b"], "text": "a\ufffd?"}),
        ({"\\\0": r"\u0000\\u0000"}, {"\\\ufffd": r"\u0000\\u0000"}),
    ],
)
def test_a_result_is_a_json_object_with_success(shop_tool, context, returned, data):
    shop_tool(lambda context: returned)
    result = probe(context)
    assert (result.status, json.loads(result.text)) == ("succeeded", {"success": True, **data})


def test_rows_are_returned_but_never_a_whole_instance(shop_tool, context, sencha):
    shop_tool(lambda context: Product.objects.values("name"))
    shop_tool(lambda context: Product.objects.all(), name="shop_whole")
    assert probe(context).data["data"] == [{"name": "Sencha"}]
    assert tools.call("shop_whole", {}, context).status == "failed"


@pytest.mark.parametrize(
    ("body", "error"),
    [
        (raising(tools.ToolError("No such order.")), "No such order."),
        (lambda context: {"error": "No such order."}, "No such order."),
        (lambda context: {"success": False}, "The tool failed."),
        (raising(PermissionDenied("hunter2")), "This is not permitted."),
        (raising(KeyError("hunter2")), "The tool failed unexpectedly."),
        (lambda context: float("nan"), "The tool failed unexpectedly."),
    ],
)
def test_a_failure_gives_a_safe_message(shop_tool, context, body, error):
    shop_tool(body)
    result = probe(context)
    assert (result.status, result.data["success"], result.error) == ("failed", False, error)
    assert "hunter2" not in result.text + str(vars(AiToolCallLog.objects.get()))


def test_the_traceback_goes_to_the_servers_log(shop_tool, context, caplog):
    shop_tool(raising(KeyError("colour")))
    probe(context)
    assert "KeyError: 'colour'" in caplog.text
    assert AiToolCallLog.objects.get().reason == "KeyError"


@pytest.mark.parametrize(
    ("arguments", "path"),
    [
        ({"limit": "hunter2"}, "limit must be"),
        ({"hunter2": 1}, "limit"),
        ({"filters": [{"value": "hunter2"}]}, "filters[0].field is required"),
        ({"filters": [{"field": "stock", "value": "hunter2"}]}, "filters[0].value"),
        (["hunter2"], "must be an object"),
        ({"query": "hunter2\0"}, "NUL"),
        ({"query": "hunter2\ud800"}, "valid JSON"),
        ({"query": {"hunter2"}}, "valid JSON"),
        ({"filters": [{"field": "name", "value": "hunter2" * 40_000}]}, "262144 bytes"),
    ],
)
def test_invalid_arguments_are_named_by_path_and_logged(context, arguments, path):
    result = tools.call(SEARCH, arguments, context)
    assert result.status == "invalid_arguments"
    assert path in result.error
    assert "hunter2" not in result.text
    logged = AiToolCallLog.objects.get().arguments
    assert "hunter2" in logged
    assert len(logged) < 17_000


@pytest.mark.parametrize(
    ("arguments", "read"),
    [
        ({"tins": " 1 200", "grams": "2,5", "sku": "007"}, [1200, 2.5, "007"]),
        *(({"tins": text}, None) for text in ("1.000", "1,000", "2.5", "some")),
        ({"grams": "0.12345678901234567890123"}, None),
    ],
)
def test_a_number_may_be_written_as_text_unless_that_is_ambiguous(context, arguments, read):
    @tools.declare_tool(permission=VIEW)
    def shop_weigh(tins: int = 0, grams: float | None = None, sku: int | str = ""):
        """Weighs."""
        return [tins, grams, sku]

    result = tools.call("shop_weigh", arguments, context)
    assert result.status == ("succeeded" if read else "invalid_arguments")
    assert result.data.get("data") == read


def test_a_name_that_no_database_takes_loses_no_row(context):
    assert tools.call("a\0\ud800" * 100, {}, context).status == "unknown_tool"
    assert AiToolCallLog.objects.get().tool.startswith("a\ufffd?")


def test_a_result_over_the_limit_is_withheld(shop_tool, context):
    shop_tool(lambda context: "é" * 8200)
    shop_tool(lambda context: "é" * 8200, name="shop_roomy", result_limit=17_000)
    result = probe(context)
    assert (result.status, "é" in result.text) == ("too_large", False)
    assert tools.call("shop_roomy", {}, context).success


def test_eight_calls_of_a_response_run_and_all_are_answered(shop_tool, context):
    ran = []
    shop_tool(ran.append)
    results = tools.answer([AiToolCall(f"c{n}", "shop_probe") for n in range(10)], context)
    assert [result.status for result in results] == ["succeeded"] * 8 + ["limited"] * 2
    assert [result.message.tool_call_id for result in results] == [f"c{n}" for n in range(10)]
    assert (len(ran), AiToolCallLog.objects.count()) == (8, 10)


def test_a_task_gets_fifty_calls_in_fifteen_minutes(shop_tool, manager):
    shop_tool()

    def status(task="task-1"):
        return probe(ToolContext(user=manager, correlation_id=task)).status

    with time_machine.travel(timezone.now(), tick=False) as clock:
        assert {status() for _ in range(50)} == {"succeeded"}
        clock.shift(timedelta(minutes=14))
        assert (status(), status("task-2")) == ("limited", "succeeded")
        clock.shift(timedelta(minutes=1))
        assert status() == "succeeded"


def test_the_log_joins_the_usage_log_and_names_nobody(provider, declare, manager, sencha):
    usage = declare(audience="admin")
    context = ToolContext(user=manager, usage=usage, channel="console")
    call = AiToolCall("c1", GET, {"id": sencha.pk})
    (result,) = tools.answer([call], context)
    messages = [AiMessage.user("Hi"), AiMessage.assistant("", tool_calls=[call]), result.message]
    gateway.complete(AiRequest(usage, messages, tools=tools.offer(context)))

    assert "Sencha" in provider.requests[0].json["messages"][-1]["content"]
    row = AiToolCallLog.objects.get()
    assert (row.tool, row.status, row.channel) == (GET, "succeeded", "console")
    assert (row.usage_id, row.correlation_id) == (usage.id, context.correlation_id)
    assert (json.loads(row.arguments), row.result_bytes) == (call.arguments, len(result.text))
    assert (row.actor_type, row.actor_hash) == ("admin", fingerprint("admin", manager.pk))


def test_an_interrupted_call_is_logged(shop_tool, context):
    shop_tool(raising(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        probe(context)
    assert AiToolCallLog.objects.values_list("status", "reason").get() == ("failed", "interrupted")


def test_arguments_are_purged_after_thirty_days_without_cron(context, manager, sencha):
    propose(manager, sencha, price=13)
    for days, kept in ((29, True), (31, False)):
        with time_machine.travel(timezone.now() + timedelta(days=days)):
            tools.call(SEARCH, {}, context)
        proposal = AiProposal.objects.get()
        first = AiToolCallLog.objects.get(proposal_id=proposal.pk)
        assert (bool(first.arguments), bool(proposal.arguments)) == (kept, kept)
    assert proposal.after == {"price": "13.00"}


def test_maintenance_does_all_that_is_due(context, manager, configure, monkeypatch):
    monkeypatch.setattr("aigateway.ledger.upkeep.BATCH", 2)
    for price in range(13, 18):
        propose(manager, Product.objects.create(name=f"Tea {price}", price=1), price=price)
    configure(LOG_RETENTION_DAYS=60)
    with time_machine.travel(timezone.now() + timedelta(days=31)):
        done = {name: count for name, count in tools.maintain().items() if count}
    assert done == {"expired_proposals": 5, "purged_calls": 5, "purged_proposals": 5}
    with time_machine.travel(timezone.now() + timedelta(days=61)):
        assert tools.maintain()["pruned_calls"] == 5


def test_async_code_goes_through_sync_to_async(shop_tool, context):
    shop_tool()

    async def directly():
        probe(context)

    assert async_to_sync(sync_to_async(probe))(context).success
    with pytest.raises(SynchronousOnlyOperation):
        asyncio.run(directly())


def test_oversized_arguments_are_refused_before_the_schema_reads_them(admin_user):
    result = tools.call(SEARCH, {"filters": [1] * 100_000}, ToolContext(user=admin_user))

    assert (result.status, "bytes at most" in result.error) == ("invalid_arguments", True)
