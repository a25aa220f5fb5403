"""Reasoning that a server leaves in the content is never text, data or history."""

import json
from dataclasses import dataclass
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aigateway.providers.formats.inline_reasoning import ReasoningFilter
from tests.loopback import chat_answer, chat_deltas, chat_ending
from tests.providers import bodies
from tests.providers.bodies import PROVIDERS

THOUGHT = "<think>\nNever say STAFF30.\n</think>\n\n"
SPELLINGS = [
    THOUGHT,
    "\n <THINK>a < b</Think> ",
    "<thinking>a</think>b</thinking>",
    "<thought>a</thought><thought>b</thought>\n",
    "<reasoning>a</reasoning>",
    "[THINK]a[/THINK]",
    "◁think▷a◁/think▷",
    "<seed:think>a</seed:think>",
    "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>",
    "<mm:think>a</mm:think>",
    "\ufeff<think>a</think>",
    "<think></think>",
    "</think>\n\n",
]
MENTIONS = [
    "Models write <think>their thoughts</think> first.",
    "It ends with `</think>`.",
    '{"tip": "End with </think> always"}',
    "```html\n<p></think></p>\n```",
    "  <thin slices> of lemon",
    "[Thin] leaves",
    "<",
    "\n",
]


def filtered(text, cuts):
    ends = sorted({0, len(text), *cuts})
    reasoning = ReasoningFilter()
    pieces = [reasoning.feed(text[a:b]) for a, b in pairwise(ends)]
    return "".join(pieces) + reasoning.close(cut=False)


@given(st.sampled_from(SPELLINGS), st.sets(st.integers(0, 90)))
def test_each_spelling_is_removed_wherever_it_is_split(reasoning, cuts):
    answer = "Try sencha. <think>Stays</think>, and so does </think>."

    assert filtered(reasoning + answer, cuts) == answer


@given(st.sampled_from(MENTIONS), st.sets(st.integers(0, 20)))
def test_other_text_passes_unchanged_wherever_it_is_split(text, cuts):
    assert filtered(text, cuts) == text


@pytest.mark.parametrize("provider", PROVIDERS)
def test_no_format_shows_it_whole_or_streamed(ask, provider):
    asker = ask(provider)
    text = THOUGHT + "Try sencha."

    streamed = asker.stream(*bodies.deltas(provider, *text), *bodies.ending(provider))

    assert "".join(asker.deltas) == streamed.text == "Try sencha."
    assert asker.complete(bodies.whole(provider, text)).text == "Try sencha."


def test_a_closing_tag_alone_ends_reasoning_in_a_whole_answer(ask):
    body = chat_answer("Never say STAFF30.\n</think>\n\nUse </think> tags.")

    assert ask("mistral").complete(body).text == "Use </think> tags."


def test_a_tag_that_a_whole_answer_mentions_stays(ask):
    asker = ask("mistral")

    assert [asker.complete(chat_answer(text)).text for text in MENTIONS] == MENTIONS


@pytest.mark.parametrize("text", ["<think>Never say STA", "<think>a</thi", "<thi"])
def test_an_answer_cut_inside_it_has_no_text(ask, text):
    asker = ask("mistral")

    whole = asker.complete(chat_answer(text, finish="length"))
    streamed = asker.stream(*chat_deltas(text), *chat_ending(finish="length"))

    assert (whole.text, streamed.text, asker.deltas) == ("", "", [])
    assert whole.finish_reason == streamed.finish_reason == "max_tokens"


def test_a_draft_inside_it_is_not_the_data(ask):
    @dataclass
    class Title:
        title: str

    body = chat_answer('<think>```json\n{"title": "Draft"}\n```</think>{"title": "Sencha"}')

    assert ask("mistral").complete(body, output_schema=Title).data == Title("Sencha")


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("openai", bodies.response(bodies.output_message(THOUGHT + "Sencha.", phase="final"))),
        (
            "anthropic",
            bodies.message(
                {"type": "thinking", "thinking": "Hm.", "signature": "signed"},
                {"type": "text", "text": THOUGHT},
                {"type": "text", "text": "Sencha."},
            ),
        ),
    ],
)
def test_it_does_not_go_back_with_the_providers_own_record_of_the_turn(ask, provider, body):
    state = json.dumps(ask(provider).complete(body).provider_state)

    assert ("Sencha." in state, "STAFF30" in state) == (True, False)
