"""An output schema in each provider's dialect. The answer is checked against the original."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from aigateway.providers import wire
from aigateway.providers.base import Json
from aigateway.values import AiOutputSchema


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Where a schema holds other schemas. Anywhere else, a key is a name or data, never a keyword.
DEFINITIONS = ("$defs", "definitions")
BY_NAME = {*DEFINITIONS, "properties", "patternProperties", "dependentSchemas"}
IN_PLACE = names(
    "items prefixItems additionalItems contains additionalProperties propertyNames anyOf oneOf "
    "allOf not if then else unevaluatedItems unevaluatedProperties"
)

NOT_FOR_MODELS = names("contentMediaType contentEncoding contentSchema $schema $comment")
TYPING = names("type enum const $ref anyOf oneOf")
# Constrained decoding has nothing for these, and leaving them out would change the shape.
UNSUPPORTED = names("allOf prefixItems patternProperties")
FORMATS = names("date-time time date duration email hostname ipv4 ipv6 uuid")
SHARED = TYPING | {*DEFINITIONS} | names("title description properties required items")
OPENAI_KEYWORDS = SHARED | names(
    "pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems"
)
ANTHROPIC_MAX_OPTIONAL = 24
ANTHROPIC_MAX_UNIONS = 16


def for_openai(output: AiOutputSchema) -> Json:
    """The name, schema and strictness, as both of OpenAI's formats take them."""
    return {"name": output.name, **in_dialect(openai_dialect, wire.encode(output.schema))}


def for_anthropic(output: AiOutputSchema) -> Json | None:
    """None for a schema that Anthropic would refuse, or could only answer with empty objects."""
    return in_dialect(anthropic_dialect, wire.encode(output.schema)) or None


def plain(output: AiOutputSchema) -> Json:
    return in_dialect(dict, wire.encode(output.schema))


@lru_cache(maxsize=512)
def in_dialect(dialect: Callable[[Json], Json], schema: bytes) -> Json:
    """A shop sends the same few schemas again and again. The result is shared: never change it."""
    return dialect(rewritten(wire.decode(schema), for_models))


def for_models(node: Json) -> Json:
    return {keyword: value for keyword, value in node.items() if keyword not in NOT_FOR_MODELS}


def openai_dialect(schema: Json) -> Json:
    strict = can_constrain(schema) and all(map(is_closed, filter(is_object, walk(schema))))
    if strict:
        schema = rewritten(schema, lambda node: reduced(node, OPENAI_KEYWORDS))
    return {"schema": schema, "strict": strict}


def anthropic_dialect(schema: Json) -> Json:
    if not can_constrain(schema) or is_recursive(schema):
        return {}
    optional = unions = 0
    for node in filter(is_object, walk(schema)):
        properties, required = properties_of(node), required_of(node)
        is_mapping = not properties and node.get("additionalProperties") is not False
        if is_mapping or required - properties.keys():
            return {}
        optional += len(properties.keys() - required)
        unions += sum(map(is_union, properties.values()))
    if optional > ANTHROPIC_MAX_OPTIONAL or unions > ANTHROPIC_MAX_UNIONS:
        return {}
    result: Json = rewritten(schema, reduced_for_anthropic)
    return result


def described_in(system: str | None, output: AiOutputSchema) -> str:
    """`system`, followed by the schema, for a model that is not shown it otherwise."""
    request = (
        f"Answer with only a JSON object that follows this schema: {wire.to_json(plain(output))}"
    )
    return f"{system}\n\n{request}" if system else request


def rewritten(node: Any, change: Callable[[Json], Json]) -> Any:
    """A copy of `node` with `change` applied to each schema in it."""
    if isinstance(node, list):
        return [rewritten(item, change) for item in node]
    if not isinstance(node, dict):
        return node
    copy = dict(node)
    for keyword, value in node.items():
        if keyword in BY_NAME and isinstance(value, dict):
            copy[keyword] = {name: rewritten(item, change) for name, item in value.items()}
        elif keyword in IN_PLACE:
            copy[keyword] = rewritten(value, change)
    return change(copy)


def walk(schema: Any) -> Iterator[Json]:
    found: list[Json] = []

    def note(node: Json) -> Json:
        found.append(node)
        return node

    rewritten(schema, note)
    return iter(found)


def has_type(node: Json, name: str) -> bool:
    kind = node.get("type")
    return name in kind if isinstance(kind, list) else kind == name


def is_object(node: Json) -> bool:
    return has_type(node, "object") or "properties" in node


def is_union(node: Json) -> bool:
    return "anyOf" in node or "oneOf" in node or isinstance(node.get("type"), list)


def properties_of(node: Json) -> Json:
    properties = node.get("properties")
    return properties if isinstance(properties, dict) else {}


def required_of(node: Json) -> set[str]:
    required = node.get("required")
    return set(map(str, required)) if isinstance(required, list) else set()


def is_closed(node: Json) -> bool:
    all_required = required_of(node) == properties_of(node).keys()
    return all_required and node.get("additionalProperties") is False


def definitions_of(schema: Json) -> Json:
    """The root's definitions, by the reference that names each."""
    return {
        f"#/{keyword}/{name}": definition
        for keyword in DEFINITIONS
        if isinstance(schema.get(keyword), dict)
        for name, definition in schema[keyword].items()
    }


def can_constrain(schema: Json) -> bool:
    """Whether every value has a stated type, in the terms that constrained decoding knows."""
    references = ["#", *definitions_of(schema)]
    return all(
        TYPING & node.keys()
        and not UNSUPPORTED & node.keys()
        and node.get("$ref", "#") in references
        and sum(["anyOf" in node, "oneOf" in node, "$ref" in node, is_object(node)]) <= 1
        and (isinstance(node.get("items"), dict) or not has_type(node, "array"))
        and all(isinstance(child, dict) for child in properties_of(node).values())
        for node in walk(schema)
    )


def is_recursive(schema: Json) -> bool:
    graph = {
        reference: {node["$ref"] for node in walk(definition) if "$ref" in node}
        for reference, definition in {"#": schema, **definitions_of(schema)}.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return False


def reduced(node: Json, keywords: frozenset[str]) -> Json:
    """`node` with only `keywords`. The rest moves to its description, for the model to read."""
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    if str(node.get("format")) in FORMATS:
        keywords |= {"format"}
    kept = {"anyOf" if k == "oneOf" else k: v for k, v in node.items() if k in keywords}
    rest = {k: v for k, v in node.items() if k not in keywords and k != "additionalProperties"}
    if rest:
        kept["description"] = f"{node.get('description', '')} {wire.to_json(rest)}".lstrip()
    if is_object(node):
        kept.update(properties=properties_of(node), additionalProperties=False)
    return kept


def reduced_for_anthropic(node: Json) -> Json:
    return reduced(node, SHARED | {"minItems"} if node.get("minItems") in (0, 1) else SHARED)
