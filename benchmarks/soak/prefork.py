"""A worker that forks for every few calls, as Celery's pool does, and never commits them.

Each child rolls back and leaves without running an exit handler, or is killed in its transaction.
"""

import os
import random
import signal
import threading
import time
from contextlib import suppress

from django.db import connections

from benchmarks.soak import worker

# It makes one call for so many of the other workers'.
ONE_CALL_IN = 25
CALLS_PER_CHILD = 2


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def run_child(orders, numbers, diary):
    from aigateway.services import gateway

    dice = random.Random(f"{orders.seed} child {numbers[0]}")
    fate = dice.choice(["exits", "is killed during a call", "is killed before its rollback"])
    diary.note(f"child-{numbers[0]}", worker.FORKED, fate)
    for number in numbers:
        _, request = worker.plan(orders, f"f{number}")
        is_last = number == numbers[-1]
        if is_last and fate == "is killed during a call":
            threading.Timer(dice.uniform(0, 0.01), die).start()
        before_rollback = die if is_last and fate == "is killed before its rollback" else None
        ending = worker.roll_back(gateway, request, before_rollback)
        diary.note(request.correlation_id, "forked_roll_back", ending)


def work(orders, begun):
    diary = worker.set_up(orders)
    from aigateway.services import gateway

    # So that each child does not load the HTTP client again, while it holds SQLite's lock.
    # A ledger that is broken on purpose may raise anything.
    with suppress(Exception):
        worker.complete(gateway, worker.plan(orders, "parent")[1])
    for first in range(0, orders.calls // ONE_CALL_IN, CALLS_PER_CHILD):
        # In step with the others, so as to race them for the same budgets.
        while sum(begun) < first * ONE_CALL_IN:
            if os.getppid() != orders.parent:
                return
            time.sleep(0.01)
        connections.close_all()
        if child := os.fork():
            os.waitpid(child, 0)
            continue
        try:
            run_child(orders, range(first, first + CALLS_PER_CHILD), diary)
        finally:
            os._exit(0)
