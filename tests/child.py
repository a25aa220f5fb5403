"""What other processes do in the tests. Importing it must not need Django to be set up."""

import multiprocessing

import django
from django.conf import settings

USAGE = "shop.writer"


def run(database, function, *args):
    settings.DATABASES["default"].update(database)
    django.setup()
    from aigateway import declare_usage

    declare_usage(
        USAGE,
        purpose="Writes about tea.",
        audience="system",
        tier="fast",
        capabilities=["streaming"],
    )
    function(*args)


def call():
    from tests.calls import attempt

    return attempt(USAGE)


def race(barrier, results, threads):
    from tests.calls import in_threads

    barrier.wait(120)
    results.put(in_threads(call, threads))


def switch_off():
    from aigateway.services import writer

    writer.set_enabled(False)


def leave_a_stream(has_left):
    from aigateway import AiRequest
    from aigateway.services import gateway

    with gateway.stream(AiRequest(USAGE, "Which tea?")) as events:
        next(events)
    has_left.release()


def leave_a_stream_in_a_fork_and_here(has_left):
    worker = multiprocessing.get_context("fork").Process(target=leave_a_stream, args=[has_left])
    worker.start()
    worker.join()
    leave_a_stream(has_left)
