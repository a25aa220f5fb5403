"""Faults put into the ledger on purpose, to show that each check of the audit can fail."""

from dataclasses import replace
from itertools import count

from aigateway.ledger import counters, sql, transactions
from aigateway.ledger.limits import Budget


def break_ledger():
    write_entry, settle, add_to_totals = (
        transactions.write_entry,
        transactions.settle,
        counters.add_to_totals,
    )
    entries, settlements = count(), count()

    def write_most_entries(*args):
        if next(entries) % 20:
            write_entry(*args)

    def settle_badly(entry, outcome):
        match next(settlements) % 10:
            case 0:
                raise sql.NoMatch
            case 1:
                entry.counters = ()
            case 2:
                outcome = replace(outcome, cost=0)
        return settle(entry, outcome)

    Budget.leaves, Budget.safe_ceilings = lambda *_: True, lambda *_: {}
    transactions.write_entry, transactions.settle = write_most_entries, settle_badly
    counters.add_to_totals = lambda db, row, *more: add_to_totals(
        db, {**row, "output_tokens": 0}, *more
    )
