import subprocess

import pytest
from django.utils import translation

from aigateway import UnknownAiUsageError
from aigateway.models import AiUsageLog
from aigateway.services import registry, writer
from tests.calls import ask
from tests.reporting.conftest import NOTICE


def duties(usage):
    return [(duty.obligation, duty.state, duty.reason) for duty in registry.compliance(usage)]


def test_the_notice_is_on_by_default_and_in_the_visitors_language(assistant):
    assert registry.transparency_notice(assistant) == NOTICE
    with translation.override("fr"):
        assert registry.transparency_notice(assistant).startswith("Vous échangez avec")
        assert registry.transparency_notice(assistant, "de") == NOTICE


def test_a_shop_can_add_a_language(assistant, settings, tmp_path):
    folder = tmp_path / "de" / "LC_MESSAGES"
    folder.mkdir(parents=True)
    (folder / "django.po").write_text(
        'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
        'msgctxt "language of this catalogue"\nmsgid "en"\nmsgstr "de"\n\n'
        f'msgid "{NOTICE}"\nmsgstr "Sie sprechen mit einer KI."\n'
    )
    try:
        subprocess.run(["msgfmt", "django.po", "-o", "django.mo"], cwd=folder, check=True)
    except FileNotFoundError:
        pytest.skip("GNU gettext is not installed.")
    settings.LOCALE_PATHS = [tmp_path]

    assert registry.transparency_notice(assistant, "de_AT") == "Sie sprechen mit einer KI."


@pytest.mark.parametrize(
    "change", [{"show_notice": False}, {"enabled": False}, {"monthly_budget": None}]
)
def test_no_notice_is_due_once_it_or_its_usage_is_off(assistant, change):
    assert registry.transparency_notice(assistant)
    writer.save_usage_setting(assistant, **change)
    assert registry.transparency_notice(assistant) is None


def test_no_notice_is_due_once_the_budget_is_spent(penny_provider, declare):
    usage = declare(transparency="interactive")
    writer.save_usage_setting(usage, monthly_budget="0.01")
    assert registry.transparency_notice(usage)

    ask(usage)

    assert registry.transparency_notice(usage) is None


def test_a_usage_that_is_not_interactive_has_no_notice(provider, declare):
    assert registry.transparency_notice(declare(transparency="generative")) is None


@pytest.mark.parametrize("question", [registry.transparency_notice, registry.compliance])
def test_an_unknown_usage_raises(question):
    with pytest.raises(UnknownAiUsageError, match=r"shop\.assistant"):
        question("shop.asistant")


def test_an_interactive_usage_owes_the_notice(assistant):
    assert duties(assistant) == [("article_50_1", "met", None)]
    writer.save_usage_setting(assistant, show_notice=False)
    assert duties(assistant) == [("article_50_1", "not_met", "notice_turned_off")]

    [duty] = registry.compliance(assistant)
    assert duty.translate() == duty.message
    assert duty.translate("fr_FR").startswith("La mention est désactivée")


def test_a_generative_usage_owes_the_mark_and_runs_without_it(provider, declare):
    usage = declare(transparency="generative")
    assert duties(usage) == [("article_50_2", "met", None)]
    assert AiUsageLog.objects.filter(pk=ask(usage).provenance.log_id).exists()

    writer.save_usage_setting(usage, mark_content=False)

    assert duties(usage) == [("article_50_2", "not_met", "mark_turned_off")]
    assert ask(usage).provenance is None


@pytest.mark.parametrize("audience", ["public", "customer"])
def test_a_public_usage_that_declares_no_duty_is_to_review(db, declare, audience):
    assert duties(declare(audience=audience)) == [("article_50_1", "to_review", "no_duty_declared")]


@pytest.mark.parametrize("audience", ["admin", "system"])
def test_an_internal_usage_has_no_duty(db, declare, audience):
    assert duties(declare(audience=audience)) == []
