"""Calls, pages, API lists and exports over a large log: python -m benchmarks.big_log [ROWS]"""

import io
import multiprocessing
import os
import statistics
import sys
import time
import tracemalloc
from contextlib import contextmanager

from benchmarks import admin_pages, harness, provider

API_LISTS = [
    *("connections/", "models/", "tiers/", "usage-settings/", "register/", "alerts/"),
    *("consumption/", "consumption/month/", "log/", "log/?status=failed", "log/?search=req_7"),
    *("log/?model=nothing", "log/?usage=shop.assistant&status=pending&reason=budget"),
]


def calls():
    from aigateway import AiRequest
    from aigateway.services import gateway

    return harness.repeated(lambda: gateway.complete(AiRequest(harness.USAGE, "Which tea?")))


def serve_calls(url, pipe):
    os.environ.pop("BENCHMARK_DATABASE")
    with harness.site():
        harness.route(url)
        contender = calls()
        while repeats := pipe.recv():
            pipe.send(contender(repeats))


@contextmanager
def calls_on_an_empty_log(url):
    """A contender that works in another process, on a database of its own."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve_calls, args=(url, theirs))
    process.start()
    try:
        yield lambda repeats: (ours.send(repeats), ours.recv())
    finally:
        ours.send(0)
        process.join()


def time_calls(report):
    with provider.running() as server, calls_on_an_empty_log(server.url) as empty:
        harness.route(server.url)
        times = harness.in_turns({"full": calls(), "empty": empty}, repeats=50, rounds=21)
    ratio = times["full"] / times["empty"]
    figures = f"{times['full']:.2f} ms against {times['empty']:.2f}: {ratio:.2f}x"
    report.line("A call, against an empty log", figures, "1.1x", ratio <= 1.1)


def time_slowest(report, work, jobs):
    def median(job):
        samples = []
        for _ in range(6):
            started = time.perf_counter()
            job()
            samples.append((time.perf_counter() - started) * 1000)
        return statistics.median(samples[1:])

    milliseconds, name = max((median(job), name) for name, job in jobs.items())
    figures = f"the slowest of {len(jobs)} takes {milliseconds:.0f} ms ({name})"
    report.line(work, figures, "200 ms", milliseconds < 200)


def getter(client, url):
    def get():
        assert client.get(url).status_code == 200, url

    return get


def watch_export(report, client):
    pieces = iter(client.get("/ai/api/log/export/?from=2000-01-01").streaming_content)
    peaks = []
    tracemalloc.start()
    for lines in (5_000, 45_000):
        while lines > 0 and (piece := next(pieces, None)):
            lines -= piece.count(b"\n")
        peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
    tracemalloc.stop()
    figures = f"peaks at {peaks[0]:.1f} MB after 5,000 rows and {peaks[1]:.1f} MB after 50,000"
    report.line("The log's export", figures, "flat", peaks[1] < peaks[0] + 2)


def count_storefront_queries(report, db):
    from django.template import Context, Template
    from django.test.utils import CaptureQueriesContext
    from django.utils import timezone

    from aigateway import AiProvenance
    from aigateway.ledger.entries import new_id

    page = Template(
        "{% load aigateway %}{% ai_notice 'shop.assistant' %}{% for mark in marks %}"
        "<p {% ai_provenance_attributes mark %}>{% ai_provenance_label mark %}</p>{% endfor %}"
    )
    now = timezone.now()
    marks = [AiProvenance("shop.pages", "m", now, new_id(now)).to_dict() for _ in range(100)]
    page.render(Context({"marks": marks}))
    with CaptureQueriesContext(db) as queries:
        html = page.render(Context({"marks": marks}))
    assert (html.count('role="status"'), html.count("data-ai-generated=")) == (1, 100)
    report.line(
        "A page with the notice and 100 marks", f"{len(queries)} query", "1", len(queries) <= 1
    )


def main(rows=5_000_000):
    report = harness.Report()
    with harness.site() as db:
        from django.contrib.auth import get_user_model
        from django.core.management import call_command
        from django.test import Client

        from benchmarks import seed

        shop = admin_pages.set_up_shop()
        seed.fill(rows)
        print(f"{rows:,} log rows")
        client = Client()
        client.force_login(get_user_model().objects.create_superuser("benchmark"))
        pages = {name: getter(client, url) for name, url in admin_pages.pages(client, *shop, rows)}
        time_slowest(report, "Admin pages", pages)
        lists = {path: getter(client, f"/ai/api/{path}") for path in API_LISTS}
        time_slowest(report, "API lists", lists)
        usages = {"ai_usages": lambda: call_command("ai_usages", stdout=io.StringIO())}
        time_slowest(report, "Commands, once started", usages)
        watch_export(report, client)
        count_storefront_queries(report, db)
        time_calls(report)
    return report.missed


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
