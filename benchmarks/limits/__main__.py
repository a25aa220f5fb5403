"""Sends input past each limit, and at ten times the usual size, under a memory cap.

    python -m benchmarks.limits [-k WORD] [PART...]

It fails if a limit does not hold, if that takes much time or memory, or if a cost grows faster than
its input. It runs on SQLite, or on the server in DATABASE_URL. Linux only.
"""

import argparse
import logging
import resource
import sys
from importlib import import_module

from benchmarks import harness
from benchmarks.limits.checks import MB

MEMORY_CAP = 1024 * MB
# Each is a module with `cases(shop)`. The last one waits for a minute and a half.
PARTS = [
    *("requests", "answers", "settings", "tools", "approvals", "agent", "console", "endpoints"),
    *("openai_api", "chat", "bulk", "clocks"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("-k", metavar="WORD", default="", help="only cases with this in their name")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(PARTS)}")

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    logging.disable()  # Most refusals are logged.
    failed = False
    with harness.site():
        from benchmarks.limits.shop import opened

        with opened() as shop:
            for part in options.parts or PARTS:
                for case in import_module(f"benchmarks.limits.{part}").cases(shop):
                    if options.k in case.name:
                        passed, figures = case.check()
                        verdict = "ok" if passed else "FAILED"
                        print(f"{verdict:6} {part}: {case.name}: {figures}", flush=True)
                        failed |= not passed
    return failed


if __name__ == "__main__":
    sys.exit(main())
