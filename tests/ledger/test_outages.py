"""What people meet while the database is down, or before it is migrated."""

import json
from contextlib import contextmanager
from decimal import Decimal

import pytest
from django.contrib.auth import get_user_model
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpResponse
from django.template import Context, Template
from django.urls import include, path

from aigateway import AiError, AiExternalCost, AiRequest
from aigateway.agent import AgentRun
from aigateway.calls import snapshots
from aigateway.ledger import upkeep
from aigateway.models import AiDailyTotal
from aigateway.services import costs, gateway, registry, writer
from aigateway.storefront import ChatView, event_stream
from tests.calls import counted, only_row

pytestmark = pytest.mark.urls(__name__)
USAGE = "shop.assistant"


def own_view(request):
    raised = []
    for use in (
        lambda: gateway.complete(AiRequest(USAGE, "Hi")),
        lambda: AgentRun(AiRequest(USAGE, "Hi"), http_request=request).complete(),
        lambda: costs.authorize(USAGE, "search", "eu"),
        lambda: registry.inactive_reason(USAGE),
    ):
        with pytest.raises(AiError) as failure:
            use()
        raised.append(type(failure.value).__name__)
    return HttpResponse(json.dumps(raised))


def paying_view(request):
    return HttpResponse(str(costs.record(AiExternalCost(USAGE, "search", "query", "0.25"))))


urlpatterns = [
    path("pay/", paying_view),
    path("chat/", ChatView.as_view(usage=USAGE)),
    path("own/", own_view),
    path("stream/", lambda request: event_stream(request, AiRequest(USAGE, "Hi"))),
    path("ai/", include("aigateway.urls")),
]


@contextmanager
def failing(words=""):
    def refuse(execute, sql, *args):
        if words in sql and "SAVEPOINT" not in sql:
            raise OperationalError("The server is gone.")
        return execute(sql, *args)

    with connection.execute_wrapper(refuse):
        yield


@pytest.fixture
def signed_in(client, provider):
    writer.save_usage_setting(USAGE, monthly_budget="25")
    client.force_login(get_user_model().objects.create_superuser("ada"))
    return client


def test_an_outage_is_an_ai_error_for_someone_who_is_signed_in(signed_in, provider):
    with failing():
        raised = json.loads(signed_in.get("/own/").content)
    assert raised == ["AiLedgerUnavailableError"] * 4
    assert provider.requests == []


@pytest.mark.parametrize(
    "request_line",
    ["GET /chat/", "POST /chat/", "DELETE /chat/", "POST /stream/", "GET /ai/api/connections/"],
)
def test_an_outage_is_a_503(signed_in, request_line):
    with failing():
        response = signed_in.generic(*request_line.split())
    assert response.status_code == 503
    assert b"The server is gone" not in response.content


def test_an_outage_hides_the_chat_and_its_notice(signed_in):
    page = Template(f'{{% load aigateway %}}{{% ai_chat "{USAGE}" %}}{{% ai_notice "{USAGE}" %}}')
    assert page.render(Context())
    with failing():
        assert page.render(Context()) == ""
        assert not registry.is_active(USAGE)


@pytest.mark.parametrize("command", ["ai_usages", "ai_report", "ai_maintain", "ai_rotate_keys"])
def test_a_command_that_is_run_before_migrate_says_so(db, command):
    MigrationRecorder(connection).migration_qs.filter(app="aigateway").delete()
    with failing("aigateway_"), pytest.raises(CommandError, match=r"manage\.py migrate"):
        call_command(command, skip_checks=True)


@pytest.mark.parametrize("knows_the_settings", [True, False])
def test_a_cost_recorded_during_an_outage_is_counted_after_it(signed_in, knows_the_settings):
    assert registry.is_active(USAGE)
    if not knows_the_settings:
        snapshots.forget()
    with failing():
        log_id = signed_in.get("/pay/").content.decode()

    upkeep.tick()
    upkeep.tick()

    assert (only_row(pk=log_id).status, only_row().cost) == ("succeeded", Decimal("0.25"))
    assert counted(USAGE) == (Decimal("0.25"), 0)
    assert AiDailyTotal.objects.get().cost == Decimal("0.25")


def test_a_late_cost_that_the_budget_cannot_count_stops_the_usage(signed_in):
    assert registry.is_active(USAGE)
    with failing():
        costs.record(AiExternalCost(USAGE, "search", "query", "900", currency="JPY"))

    upkeep.tick()

    assert not registry.is_active(USAGE)
