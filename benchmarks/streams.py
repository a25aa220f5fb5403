"""500 chats at once under uvicorn, on PostgreSQL: python -m benchmarks.streams"""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks import harness, provider

STREAMS = 500
SESSIONS = """
    SELECT count(*) FILTER (WHERE application_name = 'aigateway-ledger'), count(*)
    FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()
        AND backend_type = 'client backend'
"""


async def crowd(url):
    async def visit(number):
        token = f"{number:032}"
        headers = {"Cookie": f"csrftoken={token}", "X-CSRFToken": token}
        async with httpx.AsyncClient(timeout=120, trust_env=False, verify=tls) as client:
            return (await client.post(url, data={"message": "Which tea?"}, headers=headers)).text

    tls = httpx.create_ssl_context()  # Slow to build, so shared.
    return await asyncio.gather(*map(visit, range(STREAMS)))


def sessions(db):
    with db.cursor() as cursor:
        cursor.execute(SESSIONS)
        return cursor.fetchone()


def main():
    report = harness.Report()
    with harness.site() as db, provider.running(deltas=50) as server:
        if db.vendor != "postgresql":
            print("The concurrent streams are measured on PostgreSQL only.")
            return False
        harness.route(server.url, usage="shop.assistant")
        server.gate.clear()
        seen = []
        waiting = None
        give_up = time.monotonic() + 100
        with (
            harness.uvicorn("benchmarks.chat_site:application") as url,
            ThreadPoolExecutor(1) as pool,
        ):
            answers = pool.submit(asyncio.run, crowd(f"{url}/chat/"))
            while not answers.done():
                seen.append(sessions(db))
                all_waiting = server.calls.value == STREAMS or time.monotonic() > give_up
                if all_waiting and waiting is None:
                    time.sleep(3)  # The ledger closes a connection after two idle seconds.
                    waiting = sessions(db)[1]
                    server.gate.set()
                time.sleep(0.01)
        errors = sum("event: done" not in answer for answer in answers.result())
    ledger, total = map(max, zip(*seen, strict=True))
    figures = (
        f"{errors} errors; at most {ledger} ledger connections and {total} in all; "
        f"{waiting} open while all waited"
    )
    met = not errors and 0 < ledger <= 10 and waiting == 0
    report.line(f"{STREAMS} concurrent streams", figures, "no error, 10, none", met)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
