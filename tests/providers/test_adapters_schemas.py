"""An output schema in each provider's dialect."""

import json

import pytest

from aigateway import AiOutputSchema, AiToolDefinition
from tests.providers.bodies import PROVIDERS

STRING = {"type": "string"}


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def with_field(field, **root):
    """A schema whose field `extra` may be null, so that one answer suits them all."""
    return {**closed(tea=STRING, extra={"anyOf": [field, {"type": "null"}]}), **root}


@pytest.fixture
def sent(ask):
    def sent(provider, schema, **fields):
        return ask(provider).sent(output_schema=AiOutputSchema("tea", schema), **fields)

    return sent


def field_in(schema):
    return schema["properties"]["extra"]["anyOf"][0]


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (with_field(closed(a=STRING)), True),
        (with_field({"$ref": "#/$defs/A"}, **{"$defs": {"A": closed(a=STRING)}}), True),
        (with_field({"$ref": "#"}), True),
        (with_field(STRING, additionalProperties=True), False),
        (with_field(STRING, required=["tea"]), False),
        (with_field({"type": "array", "items": {**closed(a=STRING), "required": []}}), False),
        (with_field({"type": ["object", "null"]}), False),
        (with_field({"$ref": "#/$defs/A"}, **{"$defs": {"A": {"type": "object"}}}), False),
        (with_field({"allOf": [STRING]}), False),
        (with_field({}), False),
        (with_field({"type": "integer", "enum": list(range(1001))}), False),
    ],
)
@pytest.mark.parametrize("provider", ["openai", "mistral"])
def test_a_schema_is_strict_only_if_every_object_is_closed(sent, provider, schema, strict):
    body = sent(provider, schema)

    format = body["text"]["format"] if provider == "openai" else body["response_format"]
    format = format.get("json_schema", format)
    assert (format["name"], format["schema"], format["strict"]) == ("tea", schema, strict)


def test_what_strict_mode_refuses_is_told_in_the_description(sent):
    field = {"type": "string", "description": "A name.", "maxLength": 9, "pattern": "^a"}

    schema = sent("openai", with_field(field))["text"]["format"]["schema"]

    described = {"type": "string", "pattern": "^a", "description": 'A name. {"maxLength":9}'}
    assert field_in(schema) == described


@pytest.mark.parametrize("provider", PROVIDERS)
def test_keywords_are_stripped_but_not_properties_of_the_same_name(sent, provider):
    field = closed(contentMediaType={**STRING, "contentMediaType": "text/html"}, maxLength=STRING)

    body = json.dumps(sent(provider, with_field(field)))

    assert "text/html" not in body
    announced = {**STRING, "description": "Written in HTML, not in Markdown."}
    assert json.dumps({"contentMediaType": announced, "maxLength": STRING}) in body


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ({"type": "integer", "minimum": 1}, {"type": "integer", "description": '{"minimum":1}'}),
        ({"oneOf": [STRING, {"const": 1}]}, {"anyOf": [STRING, {"const": 1}]}),
        ({**STRING, "format": "date"}, {**STRING, "format": "date"}),
        ({**STRING, "format": "slug"}, {**STRING, "description": '{"format":"slug"}'}),
        ({"type": "array", "items": STRING, "minItems": 1},) * 2,
        (
            {"type": "array", "items": STRING, "minItems": 2},
            {"type": "array", "items": STRING, "description": '{"minItems":2}'},
        ),
        ({"type": "object", "properties": {"a": STRING}, "required": ["a"]}, closed(a=STRING)),
    ],
)
def test_anthropic_gets_only_the_keywords_that_it_takes(sent, field, expected):
    config = sent("anthropic", with_field(field), options={"effort": "low"})["output_config"]

    assert field_in(config["format"]["schema"]) == expected
    assert config["effort"] == "low"


@pytest.mark.parametrize(
    "schema",
    [
        with_field({"$ref": "#"}),
        with_field({"$ref": "#/$defs/A"}, **{"$defs": {"A": with_field({"$ref": "#/$defs/A"})}}),
        with_field({"type": "object", "additionalProperties": STRING}),
        with_field({}),
        with_field({"type": "object", "properties": {f"p{n}": STRING for n in range(25)}}),
        with_field(closed(**{f"p{n}": {"type": ["string", "null"]} for n in range(16)})),
    ],
)
def test_a_schema_that_anthropic_cannot_enforce_is_asked_for_in_words(sent, schema):
    body = sent("anthropic", schema, system="Sell tea.")

    assert "output_config" not in body
    [system] = body["system"]
    assert system["text"].startswith("Sell tea.")
    assert system["text"].endswith(json.dumps(schema, separators=(",", ":")))


def test_ollama_is_both_bound_by_the_schema_and_shown_it(sent):
    schema = with_field({**STRING, "description": "Where it grows."})

    body = sent("ollama", schema)

    assert body["format"] == schema
    assert "Where it grows." in body["messages"][0]["content"]


def test_a_description_beside_a_reference_is_kept_in_a_form_that_each_takes(sent):
    reference = {"$ref": "#/$defs/A"}
    schema = with_field({**reference, "description": "Why."}, **{"$defs": {"A": STRING}})

    openai = sent("openai", schema)["text"]["format"]
    anthropic = sent("anthropic", schema)["output_config"]["format"]

    assert openai["strict"]
    assert field_in(openai["schema"]) == {"anyOf": [reference], "description": "Why."}
    assert field_in(anthropic["schema"]) == {**reference, "description": "Why."}


@pytest.mark.parametrize("typed", [{"type": ["string", "null"]}, {}])
def test_anthropic_gets_a_nullable_enum_as_a_union(sent, typed):
    body = sent("anthropic", with_field({**typed, "enum": ["red", None]}))

    union = [{"type": "string", "enum": ["red"]}, {"type": "null"}]
    assert field_in(body["output_config"]["format"]["schema"]) == {"anyOf": union}


@pytest.mark.parametrize("pattern", ["^(?!TMP).+$", "(?<=a)b", r"^\p{L}+$", r"(a)\1"])
def test_a_pattern_that_a_provider_cannot_compile_is_told_in_words(sent, pattern):
    schema = sent("openai", with_field({**STRING, "pattern": pattern}))["text"]["format"]["schema"]

    assert field_in(schema).keys() == {"type", "description"}
    assert json.loads(field_in(schema)["description"]) == {"pattern": pattern}


def test_a_server_that_only_constrains_is_told_the_schema_too(sent):
    schema = with_field({**STRING, "description": "Where it grows."})

    system = sent("openai_compatible", schema, system="Sell tea.")["messages"][0]["content"]

    assert system.startswith("Sell tea.")
    assert "Where it grows." in system


@pytest.mark.parametrize("provider", [name for name in PROVIDERS if name != "gemini"])
def test_a_tool_says_all_that_its_author_wrote_and_nothing_that_is_refused(ask, provider):
    schema = closed(
        body={**STRING, "contentMediaType": "text/html"},
        sku={**STRING, "pattern": "^(?!TMP).+$"},
        colour={"$ref": "#/$defs/Colour", "description": "Of the liquor."},
        tags={"type": "array", "maxItems": 3},
    )
    schema["$defs"] = {"Colour": {"type": ["string", "null"], "enum": ["red", None]}}
    schema["anyOf"] = [{"required": ["sku"]}]

    [tool] = ask(provider).sent(tools=[AiToolDefinition("save", "Saves.", schema)])["tools"]

    tool = tool.get("function", tool)
    sent = tool.get("parameters") or tool["input_schema"]
    body, sku, colour, tags = sent["properties"].values()
    assert "anyOf" not in sent
    assert "HTML" in body["description"]
    assert sku == {**STRING, "description": '{"pattern":"^(?!TMP).+$"}'}
    assert colour["description"] == "Of the liquor."
    assert "items" in tags
    if provider == "ollama":
        assert colour["anyOf"] == [{**STRING, "enum": ["red"]}, {"type": "null"}]
        assert tags["description"] == '{"maxItems":3}'


def test_a_schema_that_is_not_strict_still_gives_every_array_its_items(sent):
    schema = sent("openai", with_field({"type": "array"}))["text"]["format"]["schema"]

    assert field_in(schema) == {"type": "array", "items": {}}
