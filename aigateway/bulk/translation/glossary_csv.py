"""Reads a glossary as spreadsheets save it: a column of terms, and one for each language."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext, gettext_noop

from aigateway.bulk.translation import glossary, languages
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.ledger.upkeep import BATCH
from aigateway.models import AiGlossaryTerm, database_alias

MAX_BYTES = 2_000_000
MAX_CHARACTERS = 200
DELIMITERS = ",;\t|"
# A title and empty rows may come before the header.
HEADER_WITHIN = 20
# A spreadsheet's error, in the place of a formula's result.
FORMULA_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!")


class Entry(NamedTuple):
    term: str
    language: str
    translation: str


@dataclass
class Columns:
    term: int
    # By language.
    translations: dict[str, int]
    # The headers of the other columns.
    ignored: list[str]


def read(data: bytes, source: str, targets: Sequence[str]) -> tuple[list[Entry], list[str]]:
    """The entries, and the headers of the columns that were not read.

    An empty cell sets nothing. A term with no translation at all is never to be translated.
    """
    if len(data) > MAX_BYTES:
        raise refusal(gettext_noop("The file is larger than 2 MB."))
    try:
        text = unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise refusal(gettext_noop("The file is not UTF-8 text. Save it as “CSV UTF-8”."))
    for delimiter in DELIMITERS:
        rows = rows_of(text, delimiter)
        for _, cells in islice(rows, HEADER_WITHIN):
            if columns := columns_in(cells, source, targets):
                return entries_in(rows, columns, cells), columns.ignored
    raise refusal(
        gettext_noop("No row names the columns. Start with one such as: %(example)s"),
        example=",".join([source, *targets]),
    )


def rows_of(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the number of its line."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    has_odd_quotes = text.count('"') % 2
    try:
        for row in reader:
            # A quotation mark that is never closed takes in the rest of the file.
            if has_odd_quotes and row and "\n" in row[-1]:
                raise csv.Error
            cells = [" ".join(cell.split()) for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error:
        message = gettext_noop("Line %(line)s cannot be read. Check its quotation marks.")
        raise refusal(message, line=reader.line_num) from None


def columns_in(cells: list[str], source: str, targets: Sequence[str]) -> Columns | None:
    """None unless this row is the header."""
    known = languages.spellings([source, *targets])
    for word in ("term", "terms", "source", gettext("term")):
        known.setdefault(languages.simplified(word), source)
    codes = [known.get(languages.simplified(cell)) for cell in cells]
    places = {code: at for at, code in enumerate(codes) if code}
    if source not in places or len(places) < 2:
        return None
    for cell, code in zip(cells, codes, strict=True):
        if code and codes.count(code) > 1:
            raise refusal(gettext_noop("Two columns are for “%(name)s”. Remove one."), name=cell)
    ignored = [cell for cell, code in zip(cells, codes, strict=True) if cell and not code]
    return Columns(places.pop(source), places, ignored)


def entries_in(
    rows: Iterator[tuple[int, list[str]]], columns: Columns, header: list[str]
) -> list[Entry]:
    entries: dict[tuple[glossary.Words, str], Entry] = {}
    for line, cells in rows:
        if cells == header:
            continue
        if any(cells[len(header) :]):
            message = gettext_noop(
                "Line %(line)s has more cells than the header. Put quotation marks around a text "
                "that holds the separator."
            )
            raise refusal(message, line=line)
        cells += [""] * len(header)
        for entry in entries_of(cells, columns, line):
            first = entries.setdefault(key_of(entry.term, entry.language), entry)
            if first.translation != entry.translation:
                message = gettext_noop("Line %(line)s gives “%(term)s” a second translation.")
                raise refusal(message, line=line, term=entry.term)
    return list(entries.values())


def entries_of(cells: list[str], columns: Columns, line: int) -> list[Entry]:
    term = cells[columns.term]
    given = {code: cells[at] for code, at in columns.translations.items() if cells[at]}
    if not (term or given):
        return []
    if not glossary.words_in(term):
        raise refusal(gettext_noop("Line %(line)s has no term."), line=line)
    for text in (term, *given.values()):
        if len(text) > MAX_CHARACTERS or text in FORMULA_ERRORS:
            message = gettext_noop("Line %(line)s holds “%(text).40s”, which cannot be a term.")
            raise refusal(message, line=line, text=text)
    return [Entry(term, code, text) for code, text in given.items()] or [Entry(term, "", "")]


def key_of(term: str, language: str) -> tuple[glossary.Words, str]:
    """Two terms with one key would be found in the same places."""
    return glossary.words_in(term), language


def save(entries: Sequence[Entry]) -> tuple[int, int]:
    """Returns how many terms were added, and how many changed. The others are left as they are."""
    with transaction.atomic(database_alias()):
        stored = {key_of(row.term, row.language): row for row in glossary.all_terms()}
        added = []
        changed = []
        for entry in entries:
            row = stored.get(key_of(entry.term, entry.language))
            if row is None:
                added.append(AiGlossaryTerm(**entry._asdict()))
            elif row.translation != entry.translation:
                row.translation = entry.translation
                changed.append(row)
        glossary.all_terms().bulk_create(added, batch_size=BATCH)
        glossary.all_terms().bulk_update(changed, ["translation"], batch_size=BATCH)
    return len(added), len(changed)


def refusal(message: str, **params: object) -> InvalidAiArgumentError:
    return InvalidAiArgumentError(message, field="file", params=params)
