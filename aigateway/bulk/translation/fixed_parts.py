"""The parts of a text that a translation must give back exactly: tags, links and placeholders.

An answer that passes has no markup but its source's, which is why it needs no sanitizer. A
sanitizer would also drop or respell the shop's own markup.
"""

import re
from collections import Counter
from functools import lru_cache
from html.parser import HTMLParser

from aigateway.guardrails.own_markup import runs_a_script

# The quantifiers that never give back keep a text full of "<" or "{" from taking quadratic time.
FIXED = re.compile(
    r"""
      <!--.*?(?:-->|\Z)
    | <(?P<code>script|style)\b.*?(?:</(?P=code)\s*>|\Z)
    | <(?P<end>/)?(?P<tag>[a-z][^\s/>]*+)(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+>?
    | <(?:[/!?][^>]*+>?|\Z)
    | \{\{[^{}]*+\}\} | \{%[^{}]*+(?<=%)\} | \$?\{[\w.\[\]]*+(?:[:!][^{}\s]*+)?\}
    | %\(\w++\)[-+\#0-9.]*+[a-z] | (?<![\d%])%(?:\d\$|[.0]\d)?[sdf]\b | %\w++%
    | (?<=\]\()[^\s()<]++(?=\))
    | (?P<link>\b(?:https?://|www\.|mailto:)[^\s<>"\u00ab\u00bb\u2018-\u201f\u3000-\u303f\uff00-\uffef]++)
    | (?a:(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# It belongs to the sentence that the link ends.
AFTER_A_LINK = ".,;:!?)]}'"
VOID = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"}
    | {"track", "wbr"}
)


# A source is read once for each language.
@lru_cache(maxsize=512)
def parts_of(text: str) -> Counter[tuple[str, str]]:
    """Each part, with the element that it is in if it is a tag.

    Their order is free, since languages order a sentence differently. How tags nest is not.
    """
    parts: Counter[tuple[str, str]] = Counter()
    open_tags = [""]
    for found in FIXED.finditer(text):
        part = found[0].rstrip(AFTER_A_LINK) if found["link"] else found[0]
        tag = (found["tag"] or "").lower()
        parts[part, open_tags[-1] if tag else ""] += 1
        if found["end"] and tag == open_tags[-1]:
            open_tags.pop()
        elif tag and not (found["end"] or tag in VOID or part.endswith("/>")):
            open_tags.append(tag)
    return parts


def first_difference(source: str, answer: str) -> str | None:
    """A part that the answer has lost, changed, moved or added."""
    wanted = parts_of(source)
    given = parts_of(answer)
    differences = (wanted - given) + (given - wanted)
    return next((part for part, _ in differences), None)


def words_of(text: str) -> str:
    """What is left to translate."""
    return FIXED.sub(" ", text)


class ScriptFinder(HTMLParser):
    found = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        in_attributes = any(runs_a_script(name, value or "") for name, value in attrs)
        self.found |= in_attributes or tag in ("script", "object", "embed", "applet")


@lru_cache(maxsize=512)
def can_run_a_script(text: str) -> bool:
    """Such a text can be neither given back exactly nor published in a model's name."""
    if "<" not in text:
        return False
    finder = ScriptFinder()
    finder.feed(text)
    return finder.found
