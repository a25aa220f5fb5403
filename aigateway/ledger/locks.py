"""Process-wide locks that keep threads from blocking each other, or themselves, on the ledger."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.transaction import TransactionManagementError


class ThisThread(threading.local):
    is_writing = False


this_thread = ThisThread()
sqlite_lock = threading.Lock()


@contextmanager
def writing() -> Iterator[None]:
    # The garbage collector may settle an abandoned stream at any moment, this one included.
    if this_thread.is_writing:
        raise TransactionManagementError("This thread is already writing the ledger.")
    this_thread.is_writing = True
    try:
        yield
    finally:
        this_thread.is_writing = False


def writers_queue(db: BaseDatabaseWrapper) -> AbstractContextManager[object]:
    """Queue this process's threads for SQLite, which would have them poll for its lock."""
    return sqlite_lock if db.vendor == "sqlite" else nullcontext()


def renew_lock() -> None:
    global sqlite_lock
    sqlite_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=renew_lock)
