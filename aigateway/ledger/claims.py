"""The earlier home of `OverLimit`."""

from aigateway.ledger.reservations import OverLimit as OverLimit
