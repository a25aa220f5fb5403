"""Connections that every process skips for a while, because they keep failing."""

from aigateway.ledger.flags import Flag

PAUSED = Flag("paused")


def pause(code: str, seconds: int) -> None:
    PAUSED.set(code, seconds)


def paused(*codes: str) -> set[str]:
    """Those of the connections' `codes` that are being skipped now."""
    return set(PAUSED.keys()).intersection(codes)
