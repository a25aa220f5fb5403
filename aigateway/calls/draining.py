"""Threads that read streams to their end after their readers have left.

They are not daemons, so a command or a worker that exits first waits for them. A call's deadline
bounds that wait. Each thread ends as soon as no stream is waiting.
"""

import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from functools import partial

from django.db import connections

logger = logging.getLogger("aigateway")

NAME = "aigateway-drain"
MAX_THREADS = 32
# Each holds a socket, whose buffer takes in the answer meanwhile.
MAX_WAITING = 400


class Drainers:
    def __init__(self) -> None:
        self.jobs: deque[Callable[[], None]] = deque()
        self.threads: set[threading.Thread] = set()
        # The garbage collector may close a stream while this thread holds the lock.
        self.lock = threading.RLock()

    def is_full(self) -> bool:
        return len(self.jobs) >= MAX_WAITING

    def submit(self, job: Callable[[], None]) -> bool:
        """Run `job` in the background. Return False if no thread can: the process is exiting."""
        if sys.is_finalizing() or not threading.main_thread().is_alive():
            return False
        with self.lock:
            if len(self.threads) < MAX_THREADS:
                thread = threading.Thread(target=self.work, name=NAME, daemon=False)
                try:
                    thread.start()
                except RuntimeError:
                    return False
                self.threads.add(thread)
            self.jobs.append(partial(copy_context().run, job))
        # Celery ends a forked worker without waiting for its threads.
        if celery := sys.modules.get("celery.signals"):
            celery.worker_process_shutdown.connect(wait)
        return True

    def work(self) -> None:
        while job := self.next_job():
            try:
                job()
            except Exception:
                logger.exception("A stream that its reader had left could not be settled.")
            finally:
                connections.close_all()

    def next_job(self) -> Callable[[], None] | None:
        with self.lock:
            # Leave first: a job that the garbage collector submits just now starts its own thread.
            self.threads.discard(threading.current_thread())
            if not self.jobs:
                return None
            self.threads.add(threading.current_thread())
            return self.jobs.popleft()


drainers = Drainers()


def wait(**kwargs: object) -> None:
    """Return once every stream that was left so far is settled."""
    with drainers.lock:
        threads = list(drainers.threads)
    for thread in threads:
        thread.join()


def leave_parent_streams() -> None:
    global drainers
    drainers = Drainers()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=leave_parent_streams)
