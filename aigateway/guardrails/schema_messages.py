"""Says in words how a value breaks a schema, so that a model can correct its tool call.

A sentence names the argument and what it should be. It quotes the schema, and never the value.
"""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from jsonschema.exceptions import ValidationError

from aigateway.guardrails.json_schema import MAX_PROBLEMS, CheckedSchema
from aigateway.guardrails.schema_keywords import remembering

TYPES = {
    "array": "an array",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "an object",
    "string": "a string",
}
RULES = {
    "const": "be {}",
    "enum": "be one of {}",
    "exclusiveMaximum": "be less than {}",
    "exclusiveMinimum": "be more than {}",
    "format": "be in the format {}",
    "maximum": "be at most {}",
    "maxItems": "have at most {} item(s)",
    "maxLength": "have at most {} character(s)",
    "maxProperties": "have at most {} key(s)",
    "minimum": "be at least {}",
    "minItems": "have at least {} item(s)",
    "minLength": "have at least {} character(s)",
    "minProperties": "have at least {} key(s)",
    "multipleOf": "be a multiple of {}",
    "pattern": "match the pattern {}",
    "uniqueItems": "not repeat an item",
}
MAX_QUOTED_CHARACTERS = 300


def explain(schema: CheckedSchema, value: Any) -> list[str]:
    with remembering():
        errors = schema.errors(schema.root, value)
        messages = (each for error in errors for each in _messages(schema, error, ""))
        return list(dict.fromkeys(islice(messages, MAX_PROBLEMS)))


def _messages(root: CheckedSchema, error: Any, parent: str) -> Iterator[str]:
    path = _path(error, parent)
    if error.validator == "required":
        missing = (name for name in error.validator_value if name not in error.instance)
        yield from (f"{_join(path, name)} is required." for name in missing)
    elif (branch := _meant_branch(root, error)) is not None:
        for inner in root.errors(branch, error.instance):
            yield from _messages(root, inner, path)
    else:
        yield f"{path or 'The arguments'} must {_rule(root, error)}."


def _path(error: ValidationError, path: str) -> str:
    declared = set(error.absolute_schema_path)
    for step in error.absolute_path:
        if isinstance(step, int):
            path += f"[{step}]"
        else:
            # A key that the schema does not name is the model's own text.
            path = _join(path, step if step in declared else "*")
    return path


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _meant_branch(root: CheckedSchema, error: Any) -> Any:
    """The one member of a union that is of the value's kind, if there is one."""
    if error.validator not in ("anyOf", "oneOf"):
        return None
    branches = [
        branch
        for branch in error.validator_value
        if not any(map(_is_of_another_kind, root.errors(branch, error.instance)))
    ]
    if len(branches) == 1 and root.failed_keywords(branches[0], error.instance):
        return branches[0]
    return None


def _is_of_another_kind(error: Any) -> bool:
    if error.validator == "type":
        return not error.path
    # A property with a single value is the tag of its member.
    is_tag = error.validator == "const" or (
        error.validator == "enum" and len(error.validator_value) == 1
    )
    return is_tag and len(error.path) <= 1


def _rule(root: CheckedSchema, error: Any) -> str:
    keyword = error.validator
    wanted = error.validator_value
    if keyword in RULES:
        return RULES[keyword].format(_quoted(wanted))
    if keyword == "type":
        return f"be {_kind(root, error.schema)}"
    if keyword in ("anyOf", "oneOf"):
        return "be " + " or ".join(dict.fromkeys(_kind(root, branch) for branch in wanted))
    if keyword == "additionalProperties" and "patternProperties" not in error.schema:
        names = ", ".join(error.schema.get("properties", ()))
        return f"have no other keys than {names}" if names else "be empty"
    return f"follow {_quoted({keyword: wanted})}" if keyword else "not hold that value"


def _kind(root: CheckedSchema, schema: Any) -> str:
    schema = root.targets.get(id(schema), schema)
    if not isinstance(schema, dict) or "type" not in schema:
        return f"a value that follows {_quoted(schema)}"
    if "enum" in schema:
        return f"one of {_quoted(schema['enum'])}"
    names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return " or ".join(TYPES[name] for name in names)


def _quoted(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_QUOTED_CHARACTERS else f"{text[:MAX_QUOTED_CHARACTERS]}…"
