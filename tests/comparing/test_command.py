"""`ai_compare`, as a person and a shop's CI use it."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from aigateway.models import AiCase, AiComparison


@pytest.fixture
def run(sorter, usage, tmp_path):
    file = tmp_path / "teas.csv"
    file.write_text("input,expected\nSencha,green\nAssam,black\n")

    def run(*arguments):
        out = io.StringIO()
        run.err = io.StringIO()
        call_command(
            "ai_compare", usage.id, "--cases", file, *arguments, stdout=out, stderr=run.err
        )
        return out.getvalue()

    return run


def test_json_is_alone_on_the_standard_output(run):
    result = json.loads(run("--model", " Cheap", "--noinput", "--format", "json"))

    present, cheap = result["candidates"]
    assert (present["model"], present["matched"]["count"]) == ("small", 2)
    assert cheap["matched"] == {
        "count": 1,
        "total": 2,
        "interval": [0.094531, 0.905469],
        "against_present": {"wins": 0, "losses": 1, "ties": 1, "verdict": "too_few"},
    }
    assert "100%  4/4" in run.err.getvalue()
    assert "sent without the system text" in run.err.getvalue()


def test_fail_under_fails_a_build(run):
    assert "1 of 2 (9% to 91%)" in run("--model", "cheap", "--noinput", "--fail-under", "50 %")
    run("--noinput", "--fail-under", "100")
    with pytest.raises(CommandError, match=r"cheap is under 50\.5%"):
        run("--model", "cheap", "--noinput", "--fail-under", "50,5")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "cheap"], "Nothing was compared"),
        (["--model", "chaep"], "The nearest are: cheap"),
        (["--fail-under", "0.9"], "takes a percentage"),
        (["--instructions", "missing.txt"], "could not be read"),
        (["--judge"], "“Comparisons” cannot be used"),
    ],
)
def test_nothing_is_spent_or_kept_after_a_refusal(run, provider, monkeypatch, arguments, message):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    with pytest.raises(CommandError, match=message):
        run(*arguments)
    assert not provider.requests
    assert not AiComparison.objects.exists()


def test_fail_under_does_not_pass_once_every_case_has_gone(run, monkeypatch):
    def erase_and_agree(question):
        AiCase.objects.all().delete()
        return "y"

    monkeypatch.setattr("builtins.input", erase_and_agree)
    with pytest.raises(CommandError, match="no case"):
        run("--model", "cheap", "--fail-under", "90")
