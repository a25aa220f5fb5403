"""What the benchmarks share: a throwaway site, a usage with every limit on, and a fair clock."""

import os
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from decimal import Decimal

import django

USAGE = "benchmark.calls"
CAPABILITIES = ["streaming", "tools", "structured_output"]
INPUT_PRICE = Decimal("1.25")
OUTPUT_PRICE = Decimal(10)


def set_up():
    from aigateway import declare_usage

    os.environ["DJANGO_SETTINGS_MODULE"] = "benchmarks.settings"
    django.setup()
    declare_usage(
        USAGE, purpose="Is timed.", audience="system", tier="fast", capabilities=CAPABILITIES
    )


@contextmanager
def site():
    """On SQLite, or on the server in DATABASE_URL. Yields the connection."""
    set_up()
    from django.db import connection
    from django.test.utils import setup_databases, teardown_databases

    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    os.environ["BENCHMARK_DATABASE"] = connection.settings_dict["NAME"]
    try:
        yield connection
    finally:
        del os.environ["BENCHMARK_DATABASE"]
        teardown_databases(databases, verbosity=0)


def add_model(name, provider, url, capabilities=CAPABILITIES, **model):
    """Returns a connection to `url`, and a model on it."""
    from aigateway.services import writer

    connection = writer.save_connection(
        code=f"{name}-{time.monotonic_ns()}",
        title=name,
        provider=provider,
        base_url=url,
        api_key="unused",
        jurisdiction="eu",
        allow_private_network=True,
    )
    return connection, writer.save_model(
        provider=provider,
        connection=connection,
        name=name,
        capabilities=capabilities,
        input_price=INPUT_PRICE,
        output_price=OUTPUT_PRICE,
        **model,
    )


def route(url, provider="openai_compatible", usage=USAGE):
    """Serve `usage` from `url`, under a budget, a cap and both rate limits."""
    from aigateway.services import writer

    writer.assign_tier("fast", *add_model("m", provider, url))
    writer.set_monthly_cap("1000000")
    writer.save_usage_setting(
        usage, monthly_budget="100000", requests_per_minute=10**7, requests_per_day=10**8
    )


def analyze(*models):
    """What a server does by itself after a while. SQLite never does, so it is left without."""
    from django.db import connection

    command = {"postgresql": "VACUUM ANALYZE", "mysql": "ANALYZE TABLE"}.get(connection.vendor)
    if command and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            for model in models:
                cursor.execute(f"{command} {model._meta.db_table}")


@contextmanager
def uvicorn(*arguments, **environment):
    """Serves an application from a process of its own. Yields its URL."""
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        descriptor = listener.fileno()
        command = [sys.executable, "-m", "uvicorn", *arguments]
        command += ["--fd", str(descriptor), "--log-level", "warning"]
        variables = os.environ | environment
        with subprocess.Popen(command, pass_fds=[descriptor], env=variables) as server:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.kill()


def in_turns(contenders, *, repeats, rounds=9):
    """Each contender's median milliseconds. They take turns, and the first round is not counted.

    A contender is a function that does its work `repeats` times.
    """
    samples = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            started = time.perf_counter()
            contender(repeats)
            samples[name].append((time.perf_counter() - started) / repeats * 1000)
            time.sleep(0.03)  # A contender's background threads finish on nobody's time.
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def repeated(work):
    def contender(repeats):
        for _ in range(repeats):
            work()

    return contender


class Report:
    """Prints each figure beside its goal, and remembers whether one was missed."""

    missed = False

    def line(self, work, figures, goal="", met=True):
        self.missed |= not met
        verdict = f"  [{'met' if met else 'MISSED'}: {goal}]" if goal else ""
        print(f"{work:<42}{figures}{verdict}", flush=True)
