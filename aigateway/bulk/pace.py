"""Adapts how many calls are made at once: half as many after a failure, then slowly more."""

import random
import threading
import time
from dataclasses import dataclass

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 30


@dataclass(frozen=True, eq=False)
class Permit:
    """`round` counts the backoffs before the call began. If `alone`, no other overlaps it."""

    round: int
    alone: bool


class Pace:
    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self.turns: set[Permit] = set()
        # Those of them that the provider has yet to answer.
        self.asking: set[Permit] = set()
        self.round = 0
        # Since the last answer.
        self.backoffs = 0
        self.not_before = 0.0
        self.halted = False
        self.changed = threading.Condition()

    def enter(self) -> Permit | None:
        """Wait for a turn, which `leave()` must end. None once halted."""
        with self.changed:
            while not self.halted:
                wait = self.not_before - time.monotonic()
                turn = Permit(self.round, alone=self.limit < 2)
                if wait <= 0 and len(self.turns if turn.alone else self.asking) < int(self.limit):
                    self.turns.add(turn)
                    self.asking.add(turn)
                    return turn
                self.changed.wait(wait if wait > 0 else None)
            return None

    def answered(self, turn: Permit) -> None:
        """The next call need not wait while this one is checked and settled."""
        with self.changed:
            self.asking.discard(turn)
            self.changed.notify_all()

    def leave(self, turn: Permit) -> None:
        with self.changed:
            self.turns.remove(turn)
            self.answered(turn)

    def speed_up(self) -> None:
        """By about one call for each round of answers."""
        with self.changed:
            self.limit = min(self.limit + 1 / self.limit, self.most)
            self.backoffs = 0

    def slow_down(self, turn: Permit, wait: float | None) -> None:
        """`wait` is what the provider asked for, if it did."""
        with self.changed:
            # The calls that were refused together count as one backoff.
            if turn.round == self.round:
                self.round += 1
                self.limit = max(self.limit / 2, 1)
                if wait is None:
                    doubled = FIRST_WAIT_SECONDS * 2**self.backoffs
                    wait = min(doubled, LONGEST_WAIT_SECONDS) * random.uniform(0.75, 1)
                self.backoffs += 1
            self.not_before = max(self.not_before, time.monotonic() + (wait or 0))

    def halt(self) -> None:
        with self.changed:
            self.halted = True
            self.changed.notify_all()
