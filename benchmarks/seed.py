"""Fills an empty log with made-up calls, and the daily totals and counters to match.

Import it once Django is set up. The same arguments give the same calls, up to today's date.
"""

import json
import random
from collections import defaultdict
from datetime import timedelta
from itertools import islice

from django.db import connections, transaction
from django.utils import timezone

from aigateway.ledger import clock
from aigateway.ledger.entries import uuid7
from aigateway.models import AiDailyTotal, AiUsageLog, database_alias
from aigateway.models.records import TOTAL_KEY
from aigateway.services import maintenance
from aigateway.values.money import from_units
from benchmarks import harness

BATCH = 10_000
# Each usage's share of the calls, its actor, and its model with prices in 1e-8 USD per token.
USAGES = {
    "shop.assistant": (70, "visitor", "ministral-8b-2512", 15, 15),
    "shop.descriptions": (15, "admin", "mistral-small-2603", 15, 60),
    "shop.translations": (10, "system", "mistral-small-2603", 15, 60),
    "reviews.summary": (4.9, "system", "mistral-large-2512", 50, 150),
    "orders.help": (0.1, "customer", "ministral-8b-2512", 15, 15),
}
OUTCOMES = {
    ("succeeded", ""): 92,
    ("rejected", "rate_limit"): 4,
    ("failed", "server_error"): 2,
    ("blocked", "input_too_long"): 1,
    ("aborted", "abandoned"): 1,
}
# One task with a fiftieth of the log, as a bulk job leaves. The others have three calls.
BIG_TASK = "bulk.translations"
PASSED = json.dumps([{"guardrail": c, "passed": True} for c in ("limits", "rate_limit", "budget")])
TOO_LONG = json.dumps([{"guardrail": "limits", "passed": False, "reason": "input_too_long"}])
SUMS = ("count", "input_tokens", "output_tokens", "cost")
COLUMNS = (
    *TOTAL_KEY,
    *SUMS,
    *("id", "created_at", "actor_type", "actor_hash", "correlation_id"),
    *("provider_request_id", "reason", "latency_milliseconds", "verdicts", "hold", "counter_keys"),
)


def fill(rows, *, days=365, seed=0):
    """Spread `rows` calls over the last `days` days."""
    db = connections[database_alias()]
    if AiDailyTotal.objects.using(db.alias).exists():
        raise RuntimeError("This database already has records. Seed an empty one.")
    totals = defaultdict(lambda: [0] * len(SUMS))
    made = calls(db, rows, days, random.Random(seed))
    while batch := list(islice(made, BATCH)):
        insert(db, batch)
        for row in batch:
            sums = totals[row[: len(TOTAL_KEY)]]
            for index in range(len(SUMS)):
                sums[index] += row[len(TOTAL_KEY) + index]
    AiDailyTotal.objects.using(db.alias).bulk_create(
        (total_of(key, sums) for key, sums in totals.items()), batch_size=500
    )
    maintenance.rebuild_counters()
    harness.analyze(AiUsageLog, AiDailyTotal)


def calls(db, rows, days, dice):
    now = timezone.now()
    span = timedelta(days=days)
    usages = dice.choices(list(USAGES), [share for share, *_ in USAGES.values()], k=rows)
    outcomes = dice.choices(list(OUTCOMES), list(OUTCOMES.values()), k=rows)
    for number, (usage, (status, reason)) in enumerate(zip(usages, outcomes, strict=True)):
        _, actor, model, input_price, output_price = USAGES[usage]
        moment = now - span * (1 - number / rows)
        paid = status in ("succeeded", "aborted")
        read, written = (dice.randrange(200, 4000), dice.randrange(20, 600)) if paid else (0, 0)
        cost = read * input_price + written * output_price
        in_big_task = 0.9 <= number / rows < 0.92
        yield (
            *(clock.day_of(moment).isoformat(), usage, ""),
            *("mistral", "mistral", model, "USD", status),
            *(1, read, written, cost),
            uuid7(int(moment.timestamp() * 1000), dice.randbytes(10)).hex,
            db.ops.adapt_datetimefield_value(moment),
            *(actor, f"{dice.getrandbits(128):032x}"),
            BIG_TASK if in_big_task else f"task.{number // 3}",
            f"req_{number}" if paid else "",
            *(reason, written * 9, TOO_LONG if status == "blocked" else PASSED, cost * 4, ""),
        )


def insert(db, batch):
    target = f"{AiUsageLog._meta.db_table} ({', '.join(COLUMNS)})"
    with transaction.atomic(db.alias), db.cursor() as cursor:
        if db.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in batch:
                    copy.write_row(row)
        else:
            marks = ", ".join(["%s"] * len(COLUMNS))
            cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", batch)


def total_of(key, sums):
    values = dict(zip((*TOTAL_KEY, *SUMS), (*key, *sums), strict=True))
    return AiDailyTotal(**values | {"cost": from_units(values["cost"])})
