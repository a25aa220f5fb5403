"""Who gets which built-in tool, and the two that every member of staff may have."""

import subprocess
import sys

import pytest
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Permission

from aigateway import tools
from aigateway.agent import shop
from tests.builtin_tools.fixtures import Person
from tests.shop.models import Product

GUARDED = {
    "execute_sql_query",
    "describe_table",
    "grep_files",
    "read_file",
    "run_management_command",
}
SEVEN = GUARDED | {"get_shop_info", "ask_user"}


@pytest.fixture
def clerk(db):
    user = get_user_model().objects.create_user("clerk", is_staff=True)
    user.user_permissions.add(Permission.objects.get(codename="view_product"))
    return user


def offered(**context):
    return SEVEN.intersection(tools.offer(tools.ToolContext(**context)).names)


def test_sql_files_and_commands_are_for_a_superuser_in_the_console(boss, clerk, settings, tmp_path):
    settings.BASE_DIR = tmp_path
    assert offered(user=boss, channel="console", operator=Person()) == SEVEN
    assert offered(user=boss, channel="console") == SEVEN - {"ask_user"}
    assert offered(user=clerk, channel="console") == {"get_shop_info"}
    assert offered(user=boss, usage=shop.usage) == {"get_shop_info"}
    assert offered(user=boss) == set()
    assert offered(user=boss, channel="mcp", usage=shop.usage, operator=Person()) == set()
    assert offered(user=boss, channel="console", audience="public") == set()


def test_calling_one_that_was_not_offered_does_not_run_it(agent, clerk):
    agent.options["user"] = clerk

    for name in GUARDED:
        assert agent(name)["status"] == "unknown_tool"


def test_the_first_look_shows_what_the_person_may_see(agent, clerk):
    Product.objects.create(name="Sencha", price=9)

    everything = agent("get_shop_info")
    agent.options["user"] = clerk
    little = agent("get_shop_info")

    assert (everything["records"]["auth.User"], everything["settings"]["DEBUG"]) == (2, False)
    assert little["records"] == {"shop.Product": 1}
    assert not {"settings", "django", "apps"} & little.keys()


def test_the_operator_answers_a_question(agent):
    operator = Person()
    agent.options["operator"] = operator

    assert agent("ask_user", question="Which tea?") == {"success": True, "answer": "The green one."}
    assert operator.asked == ["Which tea?"]


def test_a_tool_that_cannot_work_is_not_offered(boss, monkeypatch):
    assert SEVEN - offered(user=boss, channel="console") == {"read_file", "grep_files", "ask_user"}

    monkeypatch.setitem(sys.modules, "sqlglot", None)
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE")
    assert offered(user=boss, channel="console") == {"describe_table", "get_shop_info"}


def test_the_app_starts_without_the_extra():
    code = """
import sys, django
sys.modules.update(dict.fromkeys(["sqlglot", "rich"]))
django.setup()
from django.core.management import execute_from_command_line
execute_from_command_line(["manage.py", "ai_agent", "--user", "boss", "--skip-checks"])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    assert "needs rich, sqlglot. Run: pip install" in done.stderr
