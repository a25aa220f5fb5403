"""Management commands, run on a scratch site."""

import os

import pytest

from aigateway.tools.console import commands
from tests.builtin_tools.fixtures import PLANTED, Person, refused

pytestmark = pytest.mark.usefixtures("site")

NEVER = [
    "shell -c 'print(1)'",
    "dbshell",
    "dumpdata auth",
    "diffsettings",
    "drf_create_token boss",
    "misbehave fail",
    "flush",
    "check; migrate",
    "check && migrate",
    "check $(id)",
    "check > out.txt",
    "check --settings=other",
    "check --sett other",
    "check --tag=--pythonpath",
    "--pythonpath . check",
    "makemigrations --dry-run --update",
    "migrate --plan --prune",
    "sqlmigrate ../other 0001",
    "check 'unclosed",
    "python",
]


@pytest.fixture
def run(agent):
    return lambda command: agent("run_management_command", command=command)


def test_a_listed_command_runs_however_it_is_introduced(run):
    result = run("python ./manage.py check --deploy --fail-level=ERROR")

    assert result["success"]
    assert "security.W" in result["output"]
    # The shop's own check quotes a customer.
    assert "(people.W001) [withheld]" in result["output"]


def test_what_the_shops_own_command_prints_needs_a_second_yes(agent, run, configure):
    configure(AGENT_DANGEROUS_COMMANDS=["misbehave"])
    answers = iter([True, False])
    operator = agent.allow_dangerous(Person())
    operator.confirm = lambda question: next(answers)

    result = run("misbehave fail")

    assert "output" not in result
    assert "1 line of output" in result["note"]


def test_any_other_command_or_option_is_refused_without_asking(agent, run):
    operator = agent.allow_dangerous(Person())

    for command in NEVER:
        refused(run(command))

    assert operator.asked == []
    assert "check [--database] [--deploy]" in refused(run("check --traceback"))


def test_a_change_needs_the_option_a_terminal_and_a_yes(agent, run, tmp_path):
    command = "makemigrations people"
    made = tmp_path / "people/migrations/0001_initial.py"

    assert "--allow-dangerous" in refused(run(command))
    assert "Create model Person" in run(f"{command} --dry-run")["output"]
    agent.allow_dangerous(None)
    assert "no terminal" in refused(run(command))
    agent.allow_dangerous(Person(says=False))
    assert "declined" in refused(run(command))
    assert not made.exists()

    operator = agent.allow_dangerous(Person())
    assert run(command)["success"]
    assert made.exists()
    assert operator.asked == ["Run this command?\n\nmanage.py makemigrations people"]


def test_a_command_is_held_to_a_time_and_a_size_and_is_masked(
    agent, run, configure, settings, monkeypatch
):
    configure(AGENT_DANGEROUS_COMMANDS=["misbehave"])
    settings.SECRET_KEY_FALLBACKS = [f"{PLANTED}-site-key"]
    agent.allow_dangerous(Person())

    refused(run("misbehave fail --pyth ."))
    failed = run("misbehave fail")
    assert ("status 3" in failed["error"], failed["output"].split()[1]) == (True, "[masked]")
    flooded = run("misbehave flood")
    assert ("too much" in flooded["error"], "cut" in flooded["note"]) == (True, True)
    with pytest.raises(ProcessLookupError):
        os.getpgid(int(flooded["output"].split()[0]))
    monkeypatch.setattr(commands, "DANGEROUS_TIME_LIMIT", 0.5)
    assert "after 0.5 seconds" in refused(run("misbehave hang"))
