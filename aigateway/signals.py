"""Signals that the gateway sends. A receiver that raises is logged, and the call goes on."""

from django.dispatch import Signal

__all__ = ["alert_raised", "call_settled", "handover_requested"]

# With `log`, an `AiUsageLog`, once an admitted call's cost is known.
call_settled = Signal()

# With `alert`, an `AiAlert`, once per event across all workers, from a background thread.
alert_raised = Signal()

# With `handover`, a `storefront.Handover`, and `request`, once a visitor's message has been mailed.
handover_requested = Signal()
