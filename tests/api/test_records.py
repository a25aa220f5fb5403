"""The register, the consumption, the log and alerts."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from aigateway.models import AiStoredPrompt, AiUsageLog
from aigateway.services import writer
from tests.api.client import ROOT, Api, staff
from tests.calls import ask, attempt, wait_for_alerts

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def entry(created_at=NOON, **fields):
    usual = {"usage_id": "shop.writer", "status": "succeeded", "actor_type": "system"}
    return AiUsageLog(
        id=uuid4(), created_at=created_at, day=created_at.date(), currency="USD", **usual | fields
    )


def logged(*entries):
    return [str(row.id) for row in AiUsageLog.objects.bulk_create(entries)]


def ids(api, **query):
    return [row["id"] for row in api.results("log/", **query)]


def test_the_register_says_why_a_usage_does_not_run(api, provider, usage):
    ask(usage)

    rows = api.results("register/")

    by_id = {row["usage_id"]: row for row in rows}
    assert by_id["shop.assistant"]["inactive_reason"] == "no_budget"
    assert (by_id[usage.id]["active"], by_id[usage.id]["spent"]) == (True, "0.00002000")
    assert rows == api.get("register/export/", format="json")


def test_consumption_is_grouped_as_asked(api, penny_provider, usage, declare):
    for each in (usage, usage, declare("blog.writer")):
        ask(each)

    def costs(key, **query):
        return {row[key]: row["cost"] for row in api.results("consumption/", **query)}

    assert costs("usage_id") == {"blog.writer": "0.01000000", "shop.writer": "0.02000000"}
    assert costs("model", by=" Model, day") == {"small": "0.03000000"}
    assert costs("module", by="module", usage="Blog.Writer") == {"blog": "0.01000000"}
    assert costs("usage_id", **{"from": "2020", "to": "mars 2020"}) == {}
    month = api.get("consumption/month/")
    assert month["spent"] == month["by_day"][month["today"]] == "0.03000000"
    file = api.send("GET", "consumption/export/?by=model&format=csv-semicolon")
    assert file["Content-Disposition"].startswith("attachment")
    assert file.getvalue().rstrip().endswith(b";0,03000000;0,00000000")


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("consumption/?by=colour", "by"),
        ("consumption/?from=01/02/2026", "from"),
        ("log/?from=2026-03-02&to=2026-03-01", "to"),
        ("log/?staus=failed", "staus"),
        ("log/?status=failed&status=blocked", "status"),
        ("log/?search=%00", "search"),
        ("log/?cursor=abc", "cursor"),
        ("log/?page=2", "page"),
        ("log/export/?format=pdf", "format"),
        ("models/?page_size=501", "page_size"),
        ("models/?page=0", "page"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(api, path, field):
    assert api.ask("GET", path, status=422)["field"] == field


def test_numbered_pages_link_to_each_other(api):
    first = api.get("tiers/", page_size=2)
    second = api.client.get(first["next"]).json()

    assert (first["count"], first["previous"], second["next"]) == (3, None, None)
    assert [row["tier"] for row in second["results"]] == ["advanced"]
    assert api.client.get(second["previous"]).json() == first
    api.get("tiers/", status=404, page=2)


def test_the_cursor_gives_each_row_once_while_others_arrive(api):
    times = [NOON] * 7 + [NOON - timedelta(microseconds=n) for n in (1, 2, 2, 3)]
    expected = logged(*map(entry, times))
    logged(entry(status="failed"))
    seen = []
    page = {"next": f"{ROOT}log/?page_size=2&status=succeeded"}

    with CaptureQueriesContext(database) as queries:
        while page["next"]:
            page = api.client.get(page["next"]).json()
            seen += [row["id"] for row in page["results"]]
            logged(entry(NOON + timedelta(1)))
            assert not any("COUNT(" in q["sql"] or "OFFSET" in q["sql"] for q in queries)

    assert sorted(seen) == sorted(expected)
    assert (set(seen[:7]), seen[-1]) == (set(expected[:7]), expected[-1])


@pytest.mark.parametrize(
    ("parameter", "column", "value"),
    [
        ("usage", "usage_id", "blog.writer"),
        ("status", "status", "blocked"),
        ("search", "correlation_id", "Task-1"),
        ("search", "provider_request_id", "req_A1"),
        ("correlation_id", "correlation_id", "Task-1"),
        ("provider_request_id", "provider_request_id", "req_A1"),
        ("connection", "connection_code", "main"),
        ("provider", "provider", "mistral"),
        ("model", "model", "Large"),
        ("reason", "reason", "timeout"),
        ("actor_type", "actor_type", "visitor"),
        ("actor_hash", "actor_hash", "ab12"),
    ],
)
def test_the_log_is_filtered(api, parameter, column, value):
    wanted, _ = logged(entry(**{column: value}), entry())

    assert ids(api, **{parameter: f" {value} "}) == [wanted]
    assert len(ids(api, **{parameter: ""})) == 2
    (exported,) = api.ask("GET", f"log/export/?format=json&{parameter}={value}")
    assert exported["id"] == wanted


def test_the_logs_days_are_the_shops(api):
    midnight = datetime(2026, 2, 28, 23, tzinfo=UTC)
    old, before, after = logged(
        *(entry(midnight - gap) for gap in (timedelta(400), timedelta(seconds=1), timedelta()))
    )

    assert ids(api, to="2026-02") == [before, old]
    assert ids(api, **{"from": "1 March 2026"}) == [after]
    assert api.get(f"log/{after}/")["created_at"] == "2026-03-01T00:00:00.000+01:00"


def test_an_entry_explains_its_refusal(api, provider, declare):
    attempt(declare(max_input_characters=3))

    (row,) = api.results("log/")

    assert row == api.get(f"log/{row['id']}/")
    assert (row["status"], row["verdicts"][0]["passed"]) == ("blocked", False)
    assert "Size limits" in row["message"]


def test_a_stored_prompt_needs_its_own_permission_and_expires(api, provider, usage):
    writer.save_usage_setting(usage, store_prompts=True)
    path = f"log/{ask(usage, 'Lapsang?').log_id}/"

    for other in ("log/", path, "log/export/"):
        assert b"Lapsang" not in api.send("GET", other).getvalue()
    Api(staff("view_aiusagelog")).get(path + "prompt/", status=403)
    assert "Lapsang" in api.get(path + "prompt/")["prompt"]
    AiStoredPrompt.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    api.get(path + "prompt/", status=404)


@pytest.mark.django_db(transaction=True)
def test_alerts_are_listed_in_plain_words(api, provider, usage):
    provider.fails(401)
    attempt(usage)
    wait_for_alerts()

    (alert,) = api.results("alerts/", kind="key_rejected")

    assert "rejected the key" in alert["message"]
    assert api.results("alerts/", kind="cap_spent") == []


def test_it_works_under_asgi(api, async_client):
    (id,) = logged(entry())
    async_client.force_login(api.user)

    async def visit():
        body = {"monthly_cap": 5}
        changed = await async_client.patch(f"{ROOT}shop-settings/", body, "application/json")
        file = await async_client.get(f"{ROOT}log/export/?format=json")
        return changed.json(), json.loads(b"".join([piece async for piece in file]))

    changed, (exported,) = async_to_sync(visit)()

    assert (changed["monthly_cap"], exported["id"]) == ("5.00000000", id)
