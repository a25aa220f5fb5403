"""Runs the timing benchmarks on SQLite, or on the server in DATABASE_URL: python -m benchmarks

Each has a process and a throwaway database of its own. Exits with 1 if a goal is missed.
"""

import subprocess
import sys

BENCHMARKS = (
    "calls",
    "interfaces",
    "startup",
    "workers",
    "streams",
    "bulk",
    "translations",
    "big_log",
    "upgrade",
    "proxies",
)


def run(name):
    print(f"\n# {name}", flush=True)
    return subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])


sys.exit(any([run(name) for name in sys.argv[1:] or BENCHMARKS]))  # noqa: C419
