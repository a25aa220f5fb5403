import csv
from datetime import datetime
from io import StringIO
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.core.management import call_command

from aigateway import AiProvenance
from aigateway.services import writer

NOTICE = "You are talking with an AI assistant. Its answers can contain mistakes."
PARIS = ZoneInfo("Europe/Paris")


def paris(*moment):
    return datetime(*moment, tzinfo=PARIS)


def run(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out)
    return out.getvalue()


def read_csv(text, **dialect):
    return list(csv.DictReader(StringIO(text.removeprefix("\ufeff"), newline=""), **dialect))


@pytest.fixture
def clock():
    """Stopped at noon on 10 November 2026. `clock(2026, 12, 1)` moves it, in the shop's zone."""
    with time_machine.travel(paris(2026, 11, 10, 12).timestamp(), tick=False) as traveller:
        yield lambda *moment: traveller.move_to(paris(*moment).timestamp())


@pytest.fixture
def assistant(provider):
    """The test shop's interactive usage, made active."""
    writer.save_usage_setting("shop.assistant", monthly_budget="10")
    return "shop.assistant"


@pytest.fixture
def mark():
    return AiProvenance("shop.writer", "small", paris(2026, 10, 28, 0, 15), uuid4())
