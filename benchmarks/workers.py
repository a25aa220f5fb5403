"""Calls per second from 1, 2 and 4 processes on one budget: python -m benchmarks.workers"""

import multiprocessing
import time

from benchmarks import harness, provider

SECONDS = 4


def work(barrier, results):
    harness.set_up()
    from aigateway import AiRequest
    from aigateway.services import gateway

    request = AiRequest(harness.USAGE, "Which tea?")
    gateway.complete(request)
    barrier.wait()
    calls = 0
    until = time.monotonic() + SECONDS
    before = time.process_time()
    while time.monotonic() < until:
        gateway.complete(request)
        calls += 1
    results.put((calls, time.process_time() - before))


def main():
    report = harness.Report()
    context = multiprocessing.get_context("spawn")
    with harness.site(), provider.running() as server:
        harness.route(server.url)
        for count in (1, 2, 4):
            barrier = context.Barrier(count)
            results = context.Queue()
            workers = [context.Process(target=work, args=(barrier, results)) for _ in range(count)]
            for worker in workers:
                worker.start()
            calls, cpu = map(sum, zip(*(results.get() for _ in workers), strict=True))
            for worker in workers:
                worker.join()
            figures = f"{calls / SECONDS:.0f} calls/s, on {cpu / SECONDS:.1f} cores"
            report.line(f"{count} worker process(es)", figures)


if __name__ == "__main__":
    main()
