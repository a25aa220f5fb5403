"""A place in a text that holds personal data, and what the searches for one share."""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum, auto
from typing import NamedTuple

# The insides of character classes.
SPACES = r" \u00a0\u2007\u2009\u202f"
DASHES = r"\-\u2010-\u2015\u2212"
LETTERS = r"A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u036f"


class DataKind(StrEnum):
    EMAIL = auto()
    PHONE = auto()
    CARD = auto()
    IBAN = auto()
    # Not personal, but it would be taken for a placeholder.
    TEXT = auto()


class Find(NamedTuple):
    start: int
    end: int
    kind: DataKind


class TooManyCandidates(Exception):
    """The text would take too long to search."""


class Effort:
    """Bounds the work of one call, in steps of a few microseconds."""

    LIMIT = 500_000
    VALIDATION = 10

    def __init__(self) -> None:
        self.spent = 0

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.LIMIT:
            raise TooManyCandidates


def merged(found: Iterable[Find]) -> list[Find]:
    """In order, with overlapping finds made one, so that no part of either is left."""
    result: list[Find] = []
    for find in sorted(found, key=lambda find: (find.start, -find.end)):
        if not result or find.start >= result[-1].end:
            result.append(find)
        elif find.end > result[-1].end:
            result[-1] = result[-1]._replace(end=find.end)
    return result


def replaced(text: str, found: Iterable[Find], substitute: Callable[[Find], str]) -> str:
    pieces: list[str] = []
    position = 0
    for find in merged(found):
        pieces += text[position : find.start], substitute(find)
        position = find.end
    return "".join([*pieces, text[position:]])


def masked(text: str, found: Iterable[Find]) -> str:
    """Blank out what was found, and move nothing else."""
    return replaced(text, found, lambda find: "\0" * (find.end - find.start))


class KnownValues:
    """Finds a value again whatever surrounds it, at a cost that does not grow with their number."""

    HEAD = 6  # The shortest value, as in a@b.fr.

    def __init__(self, effort: Effort) -> None:
        self.effort = effort
        self.kinds: dict[str, DataKind] = {}
        # The lengths of the values that start with each head.
        self.lengths: dict[str, set[int]] = {}
        self.initials: set[str] = set()

    def add(self, value: str, kind: DataKind) -> None:
        self.kinds.setdefault(value, kind)
        self.lengths.setdefault(value[: self.HEAD], set()).add(len(value))
        self.initials.add(value[0])

    def find_in(self, text: str) -> Iterator[Find]:
        for initial in self.initials:
            start = text.find(initial)
            while start >= 0:
                for length in self.lengths.get(text[start : start + self.HEAD], ()):
                    self.effort.spend(1)
                    value = text[start : start + length]
                    if value in self.kinds:
                        yield Find(start, start + len(value), self.kinds[value])
                start = text.find(initial, start + 1)
