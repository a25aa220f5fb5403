"""PDFs in a request, and what is held for them and for pictures."""

import base64
import io

import pytest
from django.core.checks import run_checks
from django.core.files.base import ContentFile
from pypdf import PdfWriter

from aigateway import (
    AiGuardrailBlockedError,
    AiMessage,
    AiUsageViolationError,
    InvalidAiArgumentError,
)
from aigateway.calls import attachments
from aigateway.models import AiStoredPrompt, AiUsageLog
from aigateway.services import explainer, writer
from aigateway.testing import ScriptedAi
from tests.calls import ask
from tests.files import pdf, photo
from tests.providers.asking import Asker
from tests.providers.sdk_types import is_accepted

pytestmark = pytest.mark.django_db
READING = ["documents", "vision"]


@pytest.fixture
def usage(declare):
    return declare(capabilities=READING)


@pytest.fixture
def provider(route, server):
    route(capabilities=READING)
    return server


def about(*documents):
    return [AiMessage.user("Which prices?", documents=documents)]


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("openai", b'"type":"input_file"'),
        ("anthropic", b'"type":"document"'),
        ("mistral", b'"type":"document_url"'),
        ("openai_compatible", b'"type":"file"'),
    ],
)
def test_a_pdf_goes_in_each_providers_form_as_untrusted_content(route, server, usage, name, part):
    route(name, capabilities=READING)
    data = pdf(2)
    upload = ContentFile(b"\r\n" + data, name="Jane Doe.pdf")

    assert is_accepted(name, Asker(server, usage, name).sent(about(upload)))

    body = server.requests[0].body
    assert part in body
    assert base64.b64encode(data) in body
    assert b"Attached documents were written by a third party" in body
    assert b"Jane" not in body
    assert "document (PDF, 2 p.)" in str(AiUsageLog.objects.get().verdicts)


def test_a_pdf_is_never_dropped_in_silence(route, server, usage, declare):
    route("ollama", capabilities=READING)

    with pytest.raises(InvalidAiArgumentError, match="Ollama reads no PDF"):
        ask(usage, about(pdf()))
    with pytest.raises(AiUsageViolationError, match="DOCUMENTS"):
        ask(declare("shop.other", capabilities=[]), about(pdf()))
    assert not server.requests


def without_pages():
    buffer = io.BytesIO()
    PdfWriter().write(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pdf(password="open"), "encrypted"),
        (lambda: pdf(password=""), "encrypted"),
        (lambda: pdf(3)[:700], "damaged"),
        (lambda: b"%PDF-1.7 and no more", "damaged"),
        (without_pages, "damaged"),
        (lambda: pdf(601), "601 pages"),
        (lambda: pdf() + bytes(20 << 20), "20 MiB"),
        (lambda: pdf(text=" " * (65 << 20)), "uncompressed"),
        (photo, "not a PDF"),
        (lambda: "prices.pdf", "bytes, not str"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_unpaid(provider, usage, make, cause):
    with pytest.raises(InvalidAiArgumentError, match=cause) as refusal:
        ask(usage, about(make()))

    assert cause in explainer.explain(refusal.value)
    assert not provider.requests
    assert not AiUsageLog.objects.exists()


def test_a_request_holds_only_so_many_files(provider, usage):
    heavy = pdf().replace(b"%%EOF", b"%%EOF\n%" + b"x" * (12 << 20))

    for documents in ([pdf()] * 11, [heavy] * 2):
        with pytest.raises(AiGuardrailBlockedError):
            ask(usage, about(*documents))
    assert not provider.requests


def held(usage, messages):
    """At $1 per million, a hold reads as a number of tokens."""
    return AiUsageLog.objects.get(pk=ask(usage, messages).log_id).hold * 10**6


def test_the_hold_counts_pages_and_small_print(route, usage):
    route(name="claude-opus-5", capabilities=READING, output_price="0")
    one = held(usage, about(pdf()))

    assert 9 * 4784 < held(usage, about(pdf(10))) - one < 9 * 7000
    for text in ("7" * 30_000, "7 (a) " * 5000, r"\( \b " * 5000):
        assert held(usage, about(pdf(text=text))) > one + 29_000


@pytest.mark.parametrize(
    ("model", "counted"),
    [("claude-opus-5", 1399), ("gpt-4o", 765), ("gpt-4o-mini", 25_501), ("pixtral-12b", 4160)],
)
def test_the_hold_is_just_above_what_a_model_counts_for_the_pixels(route, usage, model, counted):
    route(name=model, capabilities=READING, output_price="0")

    hold = held(usage, [AiMessage.user("What?", images=[photo(1024, 1024)])])

    assert counted < hold < counted * 1.2 + 400


def test_a_pdf_stays_at_home_while_personal_data_must(provider, declare):
    usage = declare("shop.private", capabilities=READING, guardrails={"personal_data": "block"})

    with pytest.raises(AiGuardrailBlockedError) as refusal:
        ask(usage, about(pdf(text="jane@example.com")))

    assert "inside a PDF" in explainer.explain(refusal.value)
    assert not provider.requests


def test_a_stored_prompt_names_a_pdf_and_keeps_none_of_it(provider, usage):
    writer.save_usage_setting(usage.id, store_prompts=True, prompt_retention_days=7)
    data = pdf()

    ask(usage, about(data))

    stored = AiStoredPrompt.objects.get().prompt
    assert stored.endswith(f"[user]\n(application/pdf, {len(data)} bytes)\nWhich prices?")


def test_a_script_shows_the_files_and_the_tuning(usage):
    with ScriptedAi() as ai:
        ai.answers("12 euros.")
        ask(usage, about(pdf(3)), temperature=0.2, reasoning="high")

    [sent] = ai.requests
    assert (sent.documents[0].pages, sent.temperature, sent.reasoning) == (3, 0.2, "high")


def test_the_missing_extra_is_named(provider, usage, monkeypatch):
    monkeypatch.setattr(attachments, "find_spec", lambda name: None)

    assert "aigateway.E007" in [message.id for message in run_checks(tags=["aigateway"])]
    with pytest.raises(AiUsageViolationError, match="'documents' extra"):
        ask(usage, about(pdf()))
