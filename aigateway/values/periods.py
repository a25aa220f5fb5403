"""Spans of whole days, read from dates as people type them."""

import re
import unicodedata
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

from django.utils import translation
from django.utils.dates import MONTHS
from django.utils.translation import gettext_noop

from aigateway.values.errors import InvalidAiArgumentError
from aigateway.values.locales import ENGLISH, FRENCH

YEARS = range(1970, 3000)
MAX_CHARACTERS = 40
DAYS_AGO = {"today": 0, "aujourd'hui": 0, "yesterday": 1, "hier": 1}
ORDINAL = re.compile(r"(?<=[0-9])(st|nd|rd|th|er)\b")
COMPACT = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})")
# Where the year, the month and the day may stand, for each shape that a date is typed in.
LAYOUTS = {
    "Y": ["y"],
    "Yn": ["ym"],
    "nY": ["my"],
    "YW": ["ym"],
    "WY": ["my"],
    "Ynn": ["ymd"],
    "YWn": ["ymd"],
    "nWY": ["dmy"],
    "WnY": ["mdy"],
    "nnY": ["dmy", "mdy"],
}


@dataclass(frozen=True)
class Period:
    """From `start` to `end`, both included."""

    start: date
    end: date

    def __post_init__(self) -> None:
        if self.start > self.end:
            raise InvalidAiArgumentError(
                gettext_noop("The period ends on %(end)s, before it starts on %(start)s."),
                field="to",
                params={"start": self.start, "end": self.end},
            )

    def __str__(self) -> str:
        return f"{self.start}_{self.end}"

    @classmethod
    def month_of(cls, day: date) -> Self:
        return cls(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]))

    def days(self) -> list[date]:
        return [self.start + timedelta(n) for n in range((self.end - self.start).days + 1)]


def parse_period(start: object, end: object, today: date) -> Period:
    """A blank `end` is today, and a blank `start` is the first of the month that `end` is in."""
    first = parse_span(start, "from", today)
    last = parse_span(end, "to", today)
    if first is None:
        last = last or Period(today, today)
        return Period(last.start.replace(day=1), last.end)
    if last is None:
        return Period(first.start, today) if first.start <= today else first
    return Period(first.start, last.end)


def parse_span(value: object, field: str, today: date) -> Period | None:
    """The day, the month or the year that `value` names, or None if it is blank."""
    typed = "" if value is None else str(value.date() if isinstance(value, datetime) else value)
    if not (typed := typed.strip()):
        return None
    text = folded(typed) if len(typed) <= MAX_CHARACTERS else ""
    if text in DAYS_AGO:
        day = today - timedelta(DAYS_AGO[text])
        return Period(day, day)
    match sorted(set(readings(text)), key=lambda span: span.start):
        case [span]:
            return span
        case [one, other]:
            raise InvalidAiArgumentError(
                gettext_noop("%(value)s can be read in two ways. Write %(one)s or %(other)s."),
                field=field,
                params={"value": typed, "one": one.start, "other": other.start},
            )
    raise InvalidAiArgumentError(
        gettext_noop(
            "%(value).40r is not a date. Write a day such as 2026-10-28, or a month such as "
            "2026-10, with the year in full."
        ),
        field=field,
        params={"value": typed},
    )


def readings(text: str) -> Iterator[Period]:
    compact = COMPACT.fullmatch(text)
    words = compact.groups() if compact else re.findall(r"[^\s,./-]+", ORDINAL.sub("", text))
    for layout in LAYOUTS.get("".join(map(shape_of, words)), ()):
        with suppress(ValueError):
            numbers = (int(word) if word.isdigit() else month_named(word) for word in words)
            yield span_of(**dict(zip(layout, numbers, strict=True)))


def shape_of(word: str) -> str:
    return {1: "n", 2: "n", 4: "Y"}.get(len(word), "?") if word.isdigit() else "W"


def span_of(y: int, m: int | None = None, d: int | None = None) -> Period:
    if y not in YEARS:
        raise ValueError(y)
    if m is None:
        return Period(date(y, 1, 1), date(y, 12, 31))
    return Period.month_of(date(y, m, 1)) if d is None else Period(date(y, m, d), date(y, m, d))


def month_named(word: str) -> int:
    """Raises ValueError unless `word` begins the name of exactly one month."""
    found: set[int] = set()
    for language in (ENGLISH, FRENCH):
        with translation.override(language):
            found.update(n for n, name in MONTHS.items() if folded(str(name)).startswith(word))
    (month,) = found
    return month


def folded(text: str) -> str:
    """In lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text.lower().replace("\u2019", "'"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
