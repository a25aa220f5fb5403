import io
from decimal import Decimal, localcontext
from fractions import Fraction
from uuid import uuid4

import pytest
from django.core.files.base import ContentFile, File
from hypothesis import given
from hypothesis import strategies as st

from aigateway import (
    AiActor,
    AiImage,
    AiMessage,
    AiOutputSchema,
    AiRequest,
    AiResponse,
    AiTier,
    AiTokenUsage,
    AiToolDefinition,
    InvalidAiArgumentError,
    UntrustedContent,
)
from aigateway.services import registry
from aigateway.values.money import from_units, parse_amount, to_units
from aigateway.values.prices import Prices, Rates
from tests.files import photo

PNG = photo()
TOOL = AiToolDefinition("search", "Finds.", {"type": "object"})


@pytest.mark.parametrize(
    "fields",
    [
        {"id": "writer"},
        {"id": "Shop.writer"},
        {"id": "shop.1st"},
        {"id": "shop.a.b"},
        {"id": "s" * 56 + ".writer"},
        {"id": "shop." + "w" * 73},
        {"purpose": " "},
        {"audience": "everyone"},
        {"tier": "slow"},
        {"capabilities": "tools"},
        {"capabilities": ["magic"]},
        {"transparency": "some"},
        {"guardrails": {"budget": "off"}},
        {"guardrails": {"topic": "maybe"}},
        {"max_input_characters": 0},
    ],
)
def test_a_bad_declaration_names_its_argument(declare, fields):
    with pytest.raises(InvalidAiArgumentError) as raised:
        declare(**fields)
    assert raised.value.field in fields


def test_a_usage_id_is_unique(declare):
    longest = "s" * 55 + "." + "w" * 72
    assert declare(longest) is declare(longest) is registry.get(longest)
    assert registry.get(longest).tier is AiTier.FAST
    assert registry.get(longest) in registry.all()
    with pytest.raises(InvalidAiArgumentError, match="twice"):
        declare(longest, tier="advanced")


def test_the_ai_module_of_an_installed_app_is_imported():
    assert registry.get("shop.assistant").module == "shop"


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": []},
        {"messages": "  "},
        {"messages": ["Hello"]},
        {"messages": None},
        {"messages": [AiMessage.user("a"), AiMessage.assistant("b")]},
        {"messages": [AiMessage.user("a"), AiMessage.tool_result("unasked", "b")]},
        {"system": 3},
        {"tools": [TOOL, TOOL]},
        {"max_output_tokens": 0},
        {"max_output_tokens": 1_000_001},
        {"max_output_tokens": True},
        {"correlation_id": "a b"},
        {"correlation_id": "a" * 65},
        {"correlation_id": "a\n"},
        {"actor": "admin"},
        {"untrusted_contents": ["text"]},
        {"provider_options": {"nobody": {}}},
        {"provider_options": {"openai": "fast"}},
        {"provider_options": {"openai": {"temperature": float("nan")}}},
    ],
)
def test_an_invalid_request_fails_at_construction(fields):
    with pytest.raises(InvalidAiArgumentError):
        AiRequest(**{"usage_id": "shop.writer", "messages": "Hi", **fields})


@pytest.mark.parametrize(
    "options",
    [{name: 1} for name in ("model", "messages", "input", "max_tokens", "n", "stream", "store")]
    + [{"max_completion_tokens": 9}, {"Model": "x"}, {"options": {"num_predict": -1}}],
)
def test_provider_options_cannot_go_behind_the_budget(options):
    with pytest.raises(InvalidAiArgumentError, match="the gateway decides"):
        AiRequest("shop.writer", "Hi", provider_options={"ollama": options})


@pytest.mark.parametrize(
    "build",
    [
        lambda: AiToolDefinition("a.b", "", {"type": "object"}),
        lambda: AiToolDefinition("a", "", {"type": "array"}),
        lambda: UntrustedContent("rumour", "text"),
        lambda: UntrustedContent("web_page", "text", ""),
        lambda: UntrustedContent("web_page", "text", "é" * 1025),
        lambda: AiMessage.tool_result("id", object()),
        lambda: AiImage(b"<svg/>"),
        lambda: AiImage(PNG + bytes(64 * 2**20)),
        lambda: AiActor.customer(None),
        lambda: AiTokenUsage(-1, 0),
        lambda: AiResponse(text="", cost=0.1, log_id=uuid4()),
        lambda: AiResponse(text="", cost="0.1", log_id=0),
        lambda: AiResponse(text="", cost="0.1", log_id=uuid4(), finish_reason="tool_calls"),
    ],
)
def test_an_invalid_value_fails_at_construction(build):
    with pytest.raises(InvalidAiArgumentError):
        build()


@pytest.mark.parametrize(
    ("name", "schema"),
    [("1st", "object"), ("a b", "object"), ("a" * 65, "object"), ("page", "array")],
)
def test_a_schema_has_a_plain_name_and_an_object_at_its_root(name, schema):
    with pytest.raises(InvalidAiArgumentError):
        AiOutputSchema(name, {"type": schema})


def test_an_image_comes_from_bytes_or_a_file_that_is_left_as_it_was(tmp_path):
    upload = ContentFile(PNG, name="lying.jpg")
    upload.seek(3)
    (tmp_path / "tea").write_bytes(PNG)
    with (tmp_path / "tea").open("rb") as opened:
        closed = File(opened)

    images = AiMessage.user("Look", images=[PNG, upload, closed]).images

    assert set(images) == {AiImage.from_file(io.BytesIO(PNG))}
    assert (images[0].media_type, upload.tell(), closed.closed) == ("image/png", 3, True)


def test_no_repr_shows_what_a_person_wrote():
    request = AiRequest(
        "shop.writer",
        "private",
        system="private",
        untrusted_contents=[UntrustedContent("document", "private")],
        actor=AiActor.visitor("private", address="private"),
    )
    assert "private" not in repr(request)


@pytest.mark.parametrize(
    ("typed", "amount"),
    [
        ("25", "25"),
        (" 25.5 ", "25.5"),
        ("25,50", "25.5"),
        ("1\u202f250,5", "1250.5"),
        ("0,125", "0.125"),
        (7, "7"),
        (Decimal("1E+2"), "100"),
        (Decimal("1.2E-7"), "0.00000012"),
    ],
)
def test_amounts_are_read_as_people_type_them(typed, amount):
    assert parse_amount(typed, "budget") == Decimal(amount)


@pytest.mark.parametrize(
    "typed",
    ["1,250", "-1", "1.2E-7", "NaN", Decimal("NaN"), 0.1, True, "", "1" * 9, "0.123456789", "2 5"],
)
def test_an_ambiguous_or_impossible_amount_is_refused(typed):
    with pytest.raises(InvalidAiArgumentError):
        parse_amount(typed, "budget")


@given(st.integers(0, 10**16 - 1))
def test_units_survive_any_decimal_context(units):
    with localcontext(prec=3):
        assert to_units(parse_amount(from_units(units), "amount")) == units


rates = st.builds(Rates, *[st.integers(0, 10**11)] * 4)
counts = st.integers(0, 10**6)


@given(rates, counts, counts, counts, counts)
def test_each_token_is_billed_once_and_the_sum_is_rounded_up(rates, fresh, read, write, output):
    exact = Fraction(
        fresh * rates.input + read * rates.cache_read + write * rates.cache_write, 10**6
    ) + Fraction(output * rates.output, 10**6)
    assert exact <= rates.cost(AiTokenUsage(fresh + read + write, output, read, write)) < exact + 1


@given(rates, rates, counts, st.tuples(*[counts] * 6))
def test_no_call_within_its_bounds_costs_more_than_its_hold(usual, long, threshold, numbers):
    fresh, read, write, output, spare_input, spare_output = numbers
    prices = Prices("USD", usual, long, threshold)
    tokens = AiTokenUsage(fresh + read + write, output, read, write)
    hold = prices.ceiling(tokens.input_tokens + spare_input, output + spare_output)
    assert prices.cost(tokens) <= hold
