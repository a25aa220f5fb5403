"""Makes mixed calls while everything fails, then audits the ledger. All on 127.0.0.1.

    python -m benchmarks.soak [--calls 50000] [--seed 1]
    scripts/with-database postgresql|mariadb python -m benchmarks.soak

It makes a database of its own. docs/reliability.md gives the method.
"""

import argparse
import json
import multiprocessing
import os
import random
import sys
import time
from contextlib import suppress

from django.db import connection

from aigateway import AiError, AiRequest
from benchmarks.soak import outages, prefork, shop, worker
from benchmarks.soak.provider import Provider

SPAWN = multiprocessing.get_context("spawn")


class Crew:
    """The worker processes. One that is killed is replaced, and its lane goes on."""

    def __init__(self, orders, seconds):
        self.orders = orders
        self.give_up = time.monotonic() + seconds
        self.dice = random.Random(orders.seed)
        # Without locks, which a kill could leave taken.
        self.begun = SPAWN.RawArray("q", orders.workers)
        self.calm = SPAWN.RawValue("b")
        self.processes = [self.start(lane) for lane in range(orders.workers)]
        self.processes.append(SPAWN.Process(target=prefork.work, args=(orders, self.begun)))
        self.processes[-1].start()

    def start(self, lane):
        arguments = (self.orders, lane, self.begun, self.calm)
        process = SPAWN.Process(target=worker.work, args=arguments, daemon=True)
        process.start()
        return process

    def kill(self):
        """The worker that is furthest ahead, so that all keep racing for the same budgets."""
        share = self.orders.calls // self.orders.workers
        lane = max(range(self.orders.workers), key=lambda lane: self.begun[lane] % share)
        self.processes[lane].kill()
        self.processes[lane].join()
        self.processes[lane] = self.start(lane)

    def wait_until(self, done):
        while not done():
            if any(process.exitcode for process in self.processes):
                sys.exit("A worker crashed.")
            if time.monotonic() > self.give_up:
                sys.exit(f"Out of time after {sum(self.begun)} calls.")
            time.sleep(0.01)

    def endure(self, faults):
        self.dice.shuffle(faults)
        for position, fault in enumerate(faults, 1):
            mark = self.orders.calls * position / (len(faults) + 1)
            self.wait_until(lambda mark=mark: sum(self.begun) >= mark)
            fault()
        self.calm.value = True
        self.wait_until(lambda: all(process.exitcode == 0 for process in self.processes))

    def dismiss(self):
        for process in self.processes:
            process.kill()
            process.join()


def call_after_last_deadline():
    """No command is run: an ordinary call must settle what the dead have left."""
    from aigateway.models import AiUsageLog
    from aigateway.services import gateway

    pending = AiUsageLog.objects.filter(status="pending").values_list("deadline", flat=True)
    time.sleep(max([0, *(deadline.timestamp() + 0.1 - time.time() for deadline in pending)]))
    with suppress(AiError):
        gateway.complete(AiRequest(shop.ROOMY, "call-last", correlation_id="call-last"))


def soak(options, folder):
    from benchmarks.soak.audit import Audit

    provider = Provider(options.seed)
    outage = outages.choose()
    began = time.monotonic()
    shop.open_shop(provider.url, options.calls)
    orders = worker.Orders(
        connection.settings_dict,
        f"{folder}/diary",
        options.seed,
        options.calls,
        options.workers,
        options.break_ledger,
        provider.url,
        os.getpid(),
        shop.make_keys(),
    )
    crew = Crew(orders, options.seconds)
    try:
        crew.endure([crew.kill] * options.kills + [outage] * options.outages)
    finally:
        crew.dismiss()
    call_after_last_deadline()

    audit = Audit(dict(provider.receipts), orders.diary, shop.limits_for(options.calls))
    return {
        "database": connection.display_name,
        "calls": sum(crew.begun),
        "seconds": round(time.monotonic() - began),
        "faults": {"kill": options.kills, outage.__name__: options.outages},
        **audit.figures(),
        "violations": {check.__doc__: check(audit) for check in audit.checks},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=50_000)
    parser.add_argument("--workers", type=int, default=4, choices=range(2, 33), metavar="2-32")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--outages", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=1800, help="fail if it takes longer")
    parser.add_argument("--break-ledger", action="store_true", help="to see the checks fail")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    with shop.own_database(shop.TIMEOUTS) as folder:
        report = soak(options, folder)
    if options.json:
        print(json.dumps(report, default=str))
    violations = report.pop("violations")
    if not options.json:
        for name, figure in report.items():
            print(f"{name}: {dict(figure) if isinstance(figure, dict) else figure}")
        for promise, broken in violations.items():
            print(f"FAILED ({len(broken)})" if broken else "ok", promise)
            for example in broken[:5]:
                print(f"    {example}")
    return any(violations.values())


if __name__ == "__main__":
    sys.exit(main())
