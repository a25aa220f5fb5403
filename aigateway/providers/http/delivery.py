"""The state that a caller shares with the transport while a request is under way.

The caller needs it to know whether a failed request may be billed, and so whether to retry.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class Delivery:
    """Tells whether a request may have reached the provider, even if sending it is interrupted."""

    sent: bool = False
    # When to stop waiting, if before the deadline. The caller moves it as the answer advances.
    give_up_at: float = float("inf")
