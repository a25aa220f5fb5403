"""A proposal's before and after, laid out for a person. All of it is text, to be escaped."""

import json
import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from django.core.exceptions import ValidationError

from aigateway.models import AiProposal

PIECES = re.compile(r"\s+|\d+(?:[.,]\d+)*|\w+|.")
# Comparing takes quadratic time. Past this, the part that differs is shown as replaced whole.
MAX_COMPARED_PIECES = 1000

BEYOND_ASCII = re.compile(r"[^\t\n\r -~]")
HIDDEN_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
# Letters and marks that draw nothing: fillers, joiners and variation selectors.
BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U000e0000-\U000e0fff]"
)
SPELLED_OUT = re.compile(r"⟨U\+([0-9A-F]{4,5})⟩")
EMOJI_STYLE = "\ufe0f"


class Segment(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


@dataclass(frozen=True)
class FieldDiff:
    """`before` or `after` is None where the field is missing on that side."""

    name: str
    label: str
    before: str | None
    after: str | None
    changed: bool

    @property
    def segments(self) -> list[Segment]:
        """Word by word: "same" and "removed" spell `before`; "same" and "added", `after`."""
        old = PIECES.findall(self.before or "")
        new = PIECES.findall(self.after or "")
        start = shared_length(old, new)
        end = shared_length(old[start:][::-1], new[start:][::-1])
        middle = compared(old[start : len(old) - end], new[start : len(new) - end])
        head = "".join(old[:start])
        tail = "".join(old[len(old) - end :])
        segments = [Segment("same", head), *middle, Segment("same", tail)]
        return [segment for segment in segments if segment.text]


def diff(proposal: AiProposal) -> list[FieldDiff]:
    """One row per field, those that change first."""
    fields = target_fields(proposal)
    labels = {name: str(field.verbose_name) for name, field in fields.items()}
    before = proposal.before
    after = proposal.after
    rows = [
        FieldDiff(
            name,
            labels.get(name) or shown(name),
            displayed(before[name], fields.get(name)) if name in before else None,
            displayed(after[name], fields.get(name)) if name in after else None,
            changed=json.dumps(before.get(name, ...), sort_keys=True, default=repr)
            != json.dumps(after.get(name, ...), sort_keys=True, default=repr),
        )
        for name in sorted({*before, *after})
    ]
    return sorted(rows, key=lambda row: not row.changed)


def target_fields(proposal: AiProposal) -> dict[str, Any]:
    model = proposal.target_model()
    return {field.name: field for field in model._meta.fields} if model else {}


def displayed(value: Any, field: Any) -> str:
    """A choice by its label, and a foreign key by today's name of the row that it points to."""
    if field is None or not isinstance(value, str | int):
        return shown(value)
    if field.is_relation:
        row = related_row(field, value)
        # With its key, since two rows may have one name.
        return shown(value if row is None else f"{row} (#{value})")
    labels = {str(choice): str(label) for choice, label in field.flatchoices}
    return shown(labels.get(str(value), value))


def related_row(field: Any, key: object) -> Any:
    try:
        return field.related_model._base_manager.filter(**{field.target_field.name: key}).first()
    except (ValueError, ValidationError):
        return None  # An action of the shop's own may have put a name there already.


def shown(value: Any) -> str:
    """Text as it is, and anything else as JSON.

    Characters that cannot be seen, or that reorder their neighbours, are spelled out as ⟨U+202E⟩:
    with them, a person would approve one thing while reading another.
    """
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True)
    return BEYOND_ASCII.sub(spelled_if_hidden, value)


def as_written(text: str) -> str:
    """The reverse of `shown()`, for a text that a person has edited."""
    return SPELLED_OUT.sub(lambda match: chr(int(match[1], 16)), text)


def spelled_if_hidden(match: re.Match[str]) -> str:
    character = match[0]
    previous = match.string[max(match.start() - 1, 0) : match.start()]
    if character == EMOJI_STYLE and previous and unicodedata.category(previous) == "So":
        return character
    hidden = unicodedata.category(character) in HIDDEN_CATEGORIES or BLANK.match(character)
    return f"⟨U+{ord(character):04X}⟩" if hidden else character


def shared_length(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def compared(old: list[str], new: list[str]) -> list[Segment]:
    if max(len(old), len(new)) > MAX_COMPARED_PIECES:
        return [Segment("removed", "".join(old)), Segment("added", "".join(new))]
    segments = []
    for kind, a, b, c, d in SequenceMatcher(str.isspace, old, new).get_opcodes():
        if kind == "equal":
            segments.append(Segment("same", "".join(old[a:b])))
        else:
            segments += [Segment("removed", "".join(old[a:b])), Segment("added", "".join(new[c:d]))]
    return segments
