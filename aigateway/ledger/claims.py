"""What a call asks of the counters, and whether its limits allow that."""

from collections.abc import Sequence

from aigateway.ledger import counters
from aigateway.ledger.counters import Change
from aigateway.ledger.limits import Budget, Counts, RateLimit
from aigateway.ledger.statements import Rows, Statement

MOST_REMEMBERED = 10_000

# Each counter as this process last saw it. A wrong value costs time, and nothing else.
last_seen: dict[str, int] = {}


class OverLimit(Exception):
    """Nothing was written. `spent` is what a budget's counters have settled."""

    def __init__(self, limit: RateLimit | Budget, spent: Counts | None = None) -> None:
        self.limit = limit
        self.spent = spent


class Claim:
    """One request against each rate limit, and `hold` against each budget."""

    def __init__(
        self,
        rate_limits: Sequence[RateLimit],
        budgets: Sequence[Budget] = (),
        hold: int = 0,
        currency: str = "",
    ) -> None:
        self.rate_limits, self.budgets, self.hold = rate_limits, budgets, hold
        self.spending = {
            name: Change(amount, amount, budget.expires)
            for budget in budgets
            for name, amount in budget.increments(hold, currency).items()
        }
        self.changes = {limit.counter: Change(1, 0, limit.expires) for limit in rate_limits}
        self.changes |= self.spending

    def check(self, rows: Rows) -> None:
        """Raise `OverLimit` unless the counters, with `changes` added, are within the limits."""
        used = counters.used(rows)
        remember(used)
        for limit in self.rate_limits:
            if used[limit.counter] > limit.most:
                raise OverLimit(limit)
        for budget in self.budgets:
            # A call that holds nothing still needs a budget that is not yet reached.
            if not budget.leaves(used, 0 if self.hold else 1):
                raise OverLimit(budget, counters.settled(rows))

    def shortcut_condition(self) -> Statement | None:
        """A condition under which `check()` passes, unless it is unlikely to be met."""
        seen = {name: last_seen.get(name, 0) for name in self.changes}
        ceilings = {limit.counter: limit.most for limit in self.rate_limits}
        for budget in self.budgets:
            ceilings |= budget.safe_ceilings(seen)
        if any(seen[name] + self.changes[name].used > most for name, most in ceilings.items()):
            return None
        return counters.at_most(ceilings)


def remember(used: Counts) -> None:
    if len(last_seen) > MOST_REMEMBERED:
        last_seen.clear()
    last_seen.update(used)
