"""What other processes do in the tests. Importing it must not need Django to be set up."""

import django
from django.conf import settings

USAGE = "shop.writer"


def run(database, function, *args):
    settings.DATABASES["default"].update(database)
    django.setup()
    from aigateway import declare_usage

    declare_usage(USAGE, purpose="Writes about tea.", audience="system", tier="fast")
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
