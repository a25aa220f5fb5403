import pytest
from hypothesis import given
from hypothesis import strategies as st

from aigateway import tools
from aigateway.tools import FieldDiff
from tests.shop.models import Product
from tests.tools.fixtures import propose


def test_the_diff_goes_field_by_field_and_word_by_word(manager, sencha):
    Product.objects.update(description="A mild green tea.")
    proposal = propose(manager, sencha, price=12.5, description="A <b>bold green\u202e tea.")
    text, price = tools.diff(proposal)
    assert (price.label, price.changed) == ("selling price", True)
    assert price.segments == [("removed", "12.00"), ("added", "12.50")]
    assert text.segments == [
        ("same", "A "),
        ("removed", "mild"),
        ("added", "<b>bold"),
        ("same", " green"),
        ("added", "⟨U+202E⟩"),
        ("same", " tea."),
    ]


@given(st.text("ab 1.,\n<"), st.text("ab 1.,\n<"), st.sampled_from([1, 700]))
def test_segments_spell_both_sides(before, after, times):
    segments = FieldDiff("a", "a", before * times, after * times, True).segments
    assert "".join(text for kind, text in segments if kind != "added") == before * times
    assert "".join(text for kind, text in segments if kind != "removed") == after * times


@pytest.mark.parametrize("code", [0x200B, 0x2028, 0x3164, 0xFE01, 0xFE0F, 0xE0041, 0xE0100, 0x7F])
def test_what_draws_nothing_is_spelled_out(code):
    assert tools.shown(f"a{chr(code)}") == f"a⟨U+{code:04X}⟩"


def test_ordinary_writing_is_shown_as_it_is():
    text = "Thé\N{NO-BREAK SPACE}vert\t緑茶 شاي \u2764\ufe0f\r\n"
    assert tools.shown(text) == text
