"""Faults put into the ledger on purpose, to show that each check of the audit can fail."""

from dataclasses import replace
from itertools import count

from aigateway.ledger import counters, transactions
from aigateway.ledger.limits import Budget


def break_ledger():
    write_entry = transactions.write_entry
    settle = transactions.settle
    add_to_totals = counters.add_to_totals
    entries = count()
    settlements = count()

    def write_most_entries(*args):
        if next(entries) % 20:
            write_entry(*args)

    def settle_badly(entry, outcome):
        match next(settlements) % 10:
            case 0:
                raise RuntimeError("The settlement was lost.")
            case 1:
                entry.counters = ()
            case 2:
                outcome = replace(outcome, cost=0)
            case 3 | 4:
                outcome = replace(outcome, cost=outcome.cost * 3)
        return settle(entry, outcome)

    Budget.leaves = lambda *_: True
    transactions.write_entry = write_most_entries
    transactions.settle = settle_badly
    counters.add_to_totals = lambda row, *more: add_to_totals({**row, "output_tokens": 0}, *more)
