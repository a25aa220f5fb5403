"""Every use of another package's private names, so that an upgrade can break only this module.

Each has a test in `tests/test_compat.py` that fails when the name or its meaning changes.
"""

from typing import Any

from asgiref.sync import AsyncToSync
from django.db.transaction import Atomic


def opened_by_test_case(block: Atomic) -> bool:
    """Whether this is one of the transactions in which a `TestCase` wraps its tests."""
    return getattr(block, "_from_testcase", False)


def called_through_async_to_sync() -> bool:
    """Whether sync code is waiting, in another thread, for the running coroutine."""
    return getattr(AsyncToSync.executors, "current", None) is not None


def set_network_backend(transport: Any, backend: object) -> None:
    """Have an httpx transport dial through `backend`. httpcore has the option; httpx hides it."""
    transport._pool._network_backend = backend
