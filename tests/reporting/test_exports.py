import json
import zipfile
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError
from django.db import OperationalError, connection
from django.utils import timezone
from rest_framework.request import Request

from aigateway import InvalidAiArgumentError
from aigateway.models import AiUsageLog
from aigateway.services import exports, reports, writer
from aigateway.services.exports import tables
from tests.calls import ask, attempt
from tests.reporting.conftest import paris, read_csv, run


def text_of(table, format):
    return "".join(exports.write(table, format))


def cells(*values):
    return exports.Table("cells", ["n", "cell"], [{"n": 1, "cell": value} for value in values])


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def on_reading_the_log(action):
    def wrapper(execute, sql, *args):
        if "aiusagelog" in sql:
            action()
        return execute(sql, *args)

    return connection.execute_wrapper(wrapper)


@pytest.mark.parametrize("format", ["csv", "csv-semicolon"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_is_a_formula_whatever_separator_it_is_opened_with(format, separator):
    formulas = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\uff1d1", " =1", "\t=1", "\r=1", '"=1']
    hidden = [f"a{gap}{formula}" for gap in ",;\t\n" for formula in formulas]

    text = text_of(cells(*formulas, *hidden), format)

    # As a spreadsheet that misses the quotes would cut it.
    read = [cell for line in text.splitlines() for cell in line.split(separator)]
    assert not [cell for cell in read if cell.strip('" \t').startswith(tuple("=+-@\uff1d"))]


def test_ordinary_text_reaches_a_spreadsheet_as_it_is():
    texts = ['Thé "vert", 绿茶', "two\nlines", "gpt-4o", "a@b", ""]

    text = text_of(cells(*texts, None, Decimal("0E-8"), True), "csv")

    assert text.encode().startswith(b"\xef\xbb\xbfn,cell\r\n")
    assert [row["cell"] for row in read_csv(text)] == [*texts, "", "0.00000000", "true"]


def test_json_is_whole_across_pieces_and_keeps_text_as_it_is():
    values = [f"={n}" for n in range(1201)]
    assert [row["cell"] for row in json.loads(text_of(cells(*values), "json"))] == values


def test_an_unknown_format_is_refused_before_anything_is_sent(rf):
    with pytest.raises(InvalidAiArgumentError, match="csv, csv-semicolon, json"):
        exports.download(rf.get("/"), cells(), "xlsx")


def test_the_log_is_read_a_batch_at_a_time_and_loses_no_row_of_the_same_instant(
    db, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr(tables, "BATCH", 7)
    moments = [timezone.now() for _ in range(3)]
    AiUsageLog.objects.bulk_create(
        AiUsageLog(id=uuid4(), created_at=moment, day=moment.date(), status=status)
        for moment in moments
        for status in ["failed", "succeeded"] * 10
    )
    failed = AiUsageLog.objects.filter(status="failed")

    rows = iter(exports.log(failed).rows)
    with django_assert_num_queries(1):
        read = [next(rows) for _ in range(7)]
    read += rows

    assert sorted(row["id"] for row in read) == sorted(failed.values_list("id", flat=True))
    assert [row["created_at"] for row in read] == [m for m in moments for _ in range(10)]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Counts SQLite's own steps.")
def test_the_last_batch_of_a_period_is_no_more_work_than_the_first(db, monkeypatch):
    monkeypatch.setattr(tables, "BATCH", 10)
    start = paris(2026, 11, 1)
    AiUsageLog.objects.bulk_create(
        AiUsageLog(id=uuid4(), created_at=start + timedelta(minutes=n), day=start.date())
        for n in range(500)
    )
    table = exports.log(exports.log_entries(reports.period("2026", "2026")))
    steps = []

    def step():
        steps[-1] += 1

    connection.connection.set_progress_handler(step, 1)
    try:
        with on_reading_the_log(lambda: steps.append(0)):
            assert len(list(table.rows)) == 500
    finally:
        connection.connection.set_progress_handler(None, 1)

    assert max(steps) < 2 * steps[0]


@pytest.mark.parametrize("use_tz", [True, False])
def test_a_period_of_the_log_is_whole_days_in_the_shops_zone(
    settings, use_tz, clock, provider, usage
):
    settings.USE_TZ = use_tz
    for moment in [(1, 23, 59), (2, 0, 0), (2, 23, 59), (3, 0, 0)]:
        clock(2026, 11, *moment)
        ask(usage)

    entries = exports.log_entries(reports.period("2026-11-02", "2026-11-02"))

    assert [row["created_at"] for row in json.loads(text_of(exports.log(entries), "json"))] == [
        "2026-11-02T00:00:00.000+01:00",
        "2026-11-02T23:59:00.000+01:00",
    ]


def test_a_download_streams_under_wsgi_and_asgi(provider, usage, rf, async_rf):
    ask(usage)

    async def read(response):
        return b"".join([piece async for piece in response])

    def download(request):
        return exports.download(request, exports.log(AiUsageLog.objects.all()), "csv")

    wsgi = download(rf.get("/"))
    asgi = download(Request(async_rf.get("/")))

    assert (wsgi.is_async, asgi.is_async) == (False, True)
    assert wsgi["Content-Disposition"].startswith('attachment; filename="ai-log-')
    body = wsgi.getvalue()
    assert body == async_to_sync(read)(asgi)
    assert read_csv(body.decode())[0]["cost"] == "0.00002000"


def test_the_audit_holds_the_register_the_consumption_and_the_log_but_no_prompt(
    clock, provider, declare, tmp_path
):
    usage = declare(max_input_characters=30)
    writer.save_usage_setting(usage, store_prompts=True)
    ask(usage, "A private matter.")
    attempt(usage, "A private matter, told at too great a length.")
    clock(2026, 12, 1)
    ask(usage)

    run("ai_audit", "--from=2026-11", "--to=2026-11", "--output", tmp_path / "audit.zip")

    files = members(tmp_path / "audit.zip")
    manifest = json.loads(files.pop("manifest.json"))
    assert (manifest["from"], manifest["to"]) == ("2026-11-01", "2026-11-30")
    assert manifest["rows"] == {name: len(read_csv(text)) for name, text in files.items()}
    assert usage.id in files["register.csv"]
    assert sum(int(row["calls"]) for row in read_csv(files["consumption.csv"])) == 2
    log = {row["status"]: row["verdicts"] for row in read_csv(files["log.csv"])}
    assert (len(log), log["blocked"]) == (2, "limits=failed:input_too_long")
    assert "private" not in str(files)
    assert "Green tea" not in str(files)


def test_an_empty_audit_in_json(db, tmp_path):
    run("ai_audit", "--format=json", "--output", tmp_path / "audit.zip")

    files = {name: json.loads(text) for name, text in members(tmp_path / "audit.zip").items()}
    assert files["log.json"] == files["consumption.json"] == []
    assert files["manifest.json"]["rows"]["log.json"] == 0


@pytest.mark.parametrize("appears", ["before", "meanwhile"])
def test_an_audit_overwrites_nothing(db, tmp_path, appears):
    path = tmp_path / "audit.zip"
    if appears == "before":
        path.write_text("Ours.")

    with (
        on_reading_the_log(lambda: path.write_text("Ours.")),
        pytest.raises(CommandError, match="already exists"),
    ):
        run("ai_audit", "--output", path)

    assert [file.read_text() for file in tmp_path.iterdir()] == ["Ours."]


@pytest.mark.parametrize("error", [OperationalError, KeyboardInterrupt])
def test_an_audit_that_fails_midway_leaves_no_file(db, tmp_path, error):
    def fail():
        raise error

    with on_reading_the_log(fail), pytest.raises(error):
        run("ai_audit", "--output", tmp_path / "audit.zip")

    assert not list(tmp_path.iterdir())


def test_an_audit_to_a_missing_folder_says_so(db, tmp_path):
    with pytest.raises(CommandError, match=r"audit\.zip could not be written"):
        run("ai_audit", "--output", tmp_path / "missing" / "audit.zip")
