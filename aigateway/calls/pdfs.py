"""Opens a PDF before it is sent: to refuse one that no provider would read, and to measure it.

Nothing is drawn or extracted, which a hostile file could make endless. This module imports pypdf,
from the `documents` extra, so it is itself imported only when it is needed.
"""

import io
import re
from typing import Any

from django.utils.translation import gettext_noop
from pypdf import PageObject, PdfReader
from pypdf.errors import LimitReachedError
from pypdf.generic import ArrayObject, DictionaryObject, StreamObject

from aigateway.exceptions import InvalidAiArgumentError
from aigateway.values import AiDocument, validation

# Anthropic's limit. So many pages fill the largest contexts anyway.
MAX_PAGES = 600
# The instructions that draw the pages, once uncompressed. Pictures and fonts do not count.
MAX_DRAWING_BYTES = 64 * 1024 * 1024
MAX_DRAWINGS = 50_000
# A page's text is in the strings among those instructions: "(Tea)" or "<546561>".
CHARACTERS = rb"[^\\()]++|\\."
STRING = re.compile(
    rb"(?<!\\)\((?:%b|\((?:%b)*+\))*+\)|<[0-9A-Fa-f\s]++>" % (CHARACTERS, CHARACTERS), re.DOTALL
)

ENCRYPTED = gettext_noop("The PDF is encrypted. Save a copy without a password or restrictions.")
DAMAGED = gettext_noop("The PDF is damaged or incomplete. Download or export it again.")
TOO_COMPLEX = gettext_noop("The PDF is too large once uncompressed. Send it in parts.")
TOO_MANY_PAGES = gettext_noop(
    "The PDF has %(pages)s pages, and the limit is %(limit)s. Send it in parts."
)


def prepare(document: AiDocument) -> AiDocument:
    """The same document, with its `pages` and `most_text_bytes`."""
    try:
        pages = pages_of(document.data)
        text_bytes = sum(map(TextMeter().of_page, pages))
    except InvalidAiArgumentError:
        raise
    except LimitReachedError:
        raise refusal(TOO_COMPLEX) from None
    except Exception:
        # pypdf meets a malformed file with errors of every kind.
        raise refusal(DAMAGED) from None
    measured = AiDocument(document.data)
    validation.assign(measured, pages=len(pages), most_text_bytes=text_bytes)
    return measured


def pages_of(data: bytes) -> list[PageObject]:
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted:
        raise refusal(ENCRYPTED)
    count = len(reader.pages)
    if not count:
        raise refusal(DAMAGED)
    if count > MAX_PAGES:
        raise refusal(TOO_MANY_PAGES, pages=count, limit=MAX_PAGES)
    return list(reader.pages)


class TextMeter:
    """Bounds the text of one document's pages, since small print can fill a page many times."""

    def __init__(self) -> None:
        # By the identity of a stream, which pypdf reads only once however many pages share it.
        self.measured: dict[int, int] = {}
        self.bytes_read = 0
        self.drawings_seen = 0

    def of_page(self, page: PageObject) -> int:
        contents = child(page, "/Contents")
        parts = contents if isinstance(contents, ArrayObject) else [contents]
        waiting = [part.get_object() for part in parts if part is not None]
        waiting += forms_of(page)
        seen = set()
        total = 0
        while waiting:
            stream = waiting.pop()
            self.drawings_seen += 1
            if self.drawings_seen > MAX_DRAWINGS:
                raise refusal(TOO_COMPLEX)
            if isinstance(stream, StreamObject) and id(stream) not in seen:
                seen.add(id(stream))
                total += self.of_stream(stream)
                waiting += forms_of(stream)
        return total

    def of_stream(self, stream: StreamObject) -> int:
        if id(stream) not in self.measured:
            data = stream.get_data()
            self.bytes_read += len(data)
            if self.bytes_read > MAX_DRAWING_BYTES:
                raise refusal(TOO_COMPLEX)
            self.measured[id(stream)] = sum(len(found[0]) for found in STRING.finditer(data))
        return self.measured[id(stream)]


def forms_of(owner: DictionaryObject) -> list[Any]:
    """The drawings that a page, or another drawing, can place: a letterhead, or a whole page."""
    objects = child(child(owner, "/Resources"), "/XObject")
    if not isinstance(objects, DictionaryObject):
        return []
    return [objects[name] for name in objects if child(objects[name], "/Subtype") == "/Form"]


def child(parent: object, name: str) -> Any:
    return parent[name] if isinstance(parent, DictionaryObject) and name in parent else None


def refusal(message: str, **params: object) -> InvalidAiArgumentError:
    return InvalidAiArgumentError(message, field="documents", params=params)
