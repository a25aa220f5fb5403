"""Lets a model write a placeholder in a field that a schema constrains.

A server that enforces `format: email` or a pattern of digits would make the model bend the
placeholder, or invent a value. The real value is still checked against the original schema.
"""

from typing import Any

from aigateway.providers.formats.schema_nodes import rewritten, told_in_words, with_note

STRING_RULES = frozenset({"pattern", "minLength", "maxLength"})
# The formats that can hold personal data. A date or a UUID cannot.
FORMATS = ("email", "idn-email", "uri", "iri", "phone")
NOTE = "A word that stands for personal data goes here unchanged."


def open_to_placeholders(schema: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = rewritten(schema, _opened)
    return result


def _opened(node: dict[str, Any]) -> dict[str, Any]:
    rules = node.keys() & STRING_RULES
    if node.get("format") in FORMATS:
        rules.add("format")
    return with_note(told_in_words(node, rules), NOTE) if rules else node
