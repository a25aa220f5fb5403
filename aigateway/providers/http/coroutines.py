"""Runs a coroutine without an event loop, which is how sync callers use the async code."""

from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that blocks and never suspends, so that sync and async calls share code."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("A sync call cannot wait for an event loop.")
