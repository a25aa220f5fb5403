from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from aigateway import pagination, tools
from aigateway.models import AiToolCallLog
from tests.admin import pages
from tests.tools.fixtures import *  # noqa: F403
from tests.tools.fixtures import GET, SEARCH, UPDATE, propose

TOOLS = f"{pages.ROOT}/tools/"
CALLS = f"{pages.ROOT}/aitoolcalllog/"


def latest():
    return f"{CALLS}{AiToolCallLog.objects.first().pk}/change/"


def names(page):
    return [line.call.tool for line in page.response.context["lines"]]


def test_each_tool_is_listed_with_who_may_use_it(visit, shop_tool, staff):
    shop_tool(audiences=["public"], permission="", risks=["untrusted_content"])

    page = visit(TOOLS)

    assert "Proposes a change Administrators Can change product shop.change_product — Yes" in page
    assert "shop_probe Looks around. Reads" in page
    assert "Reads what third parties wrote No" in page
    assert staff().get(TOOLS).status_code == 403


def test_a_usage_with_all_three_risks_is_flagged(visit, risky_tools, manager, declare):
    context = tools.ToolContext(user=manager, usage=declare("shop.bold", audience="admin"))
    flag = "The usage shop.bold gathers all three risks."
    assert flag not in visit(TOOLS)

    tools.offer(context)
    tools.call(SEARCH, {}, context)

    for url in (pages.OVERVIEW, pages.REGISTER, TOOLS):
        assert flag in visit(url)
    assert "All three risks" in visit(TOOLS).follow("Review")
    assert "gathers all three risks" in visit(latest())


def test_the_log_tells_a_refused_tool_from_one_that_does_not_exist(visit, clerk):
    assert "No tool has been called yet." in visit(CALLS)
    for name in (UPDATE, "<b>made\u202eup"):
        tools.call(name, {}, tools.ToolContext(user=clerk))

    page = visit(CALLS)

    assert f"{UPDATE} Unknown tool The person or the token lacks the permission." in page
    assert "<b>made⟨U+202E⟩up Unknown tool No installed app declares it." in page
    assert "<b>made" not in page.html + visit(latest()).html


def test_the_log_is_filtered(visit, context, manager, sencha):
    tools.call(SEARCH, {}, context)
    tools.call(GET, {"id": 0}, context)
    propose(manager, sencha, price=13)
    tomorrow = timezone.localdate() + timedelta(1)

    assert names(visit(CALLS, tool=SEARCH)) == [SEARCH]
    assert names(visit(CALLS, status="failed", channel="admin")) == [GET]
    assert names(visit(CALLS, q=f" {context.correlation_id} ")) == [GET, SEARCH]
    assert names(visit(CALLS, **{"from": tomorrow, "to": tomorrow})) == []
    assert visit(CALLS, token="x", tool="\0").errors.keys() == {"token", "tool"}
    assert "Sencha" in visit(latest()).follow("Proposal")


def test_a_rare_call_is_reached_without_a_count_or_a_long_scan(visit, context, monkeypatch):
    monkeypatch.setattr(pagination, "MOST_SCANNED", 2)
    for name in (GET, *[SEARCH] * 4):
        tools.call(name, {}, context)

    with CaptureQueriesContext(connection) as queries:
        page = visit(CALLS, tool=GET)

    assert not [query for query in queries if "COUNT(" in query["sql"]]
    assert (names(page), "Older entries may match too." in page) == ([], True)
    assert names(page.follow("Older")) == [GET]


@pytest.mark.parametrize(
    ("permissions", "readable"),
    [
        (["view_product"], False),
        (["view_aistoredprompt"], False),
        (["view_aistoredprompt", "view_product"], True),
    ],
)
def test_arguments_need_the_right_to_prompts_and_to_the_tool(staff, context, permissions, readable):
    tools.call(SEARCH, {"query": "<i>alice\u202e"}, context)
    client = staff("view_aitoolcalllog", *permissions)

    page = pages.visit(client, latest())

    assert ("alice" in page.html, "<i>alice⟨U+202E⟩" in page) == (readable, readable)
    assert "alice" not in pages.visit(client, CALLS).html


def test_arguments_past_their_retention_are_not_shown_even_before_the_purge(visit, context):
    tools.call(SEARCH, {"query": "alice"}, context)
    AiToolCallLog.objects.update(created_at=timezone.now() - timedelta(days=31))

    assert "alice" not in visit(latest()).html


def test_nobody_changes_the_log(admin_client, staff, context):
    tools.call(SEARCH, {}, context)

    assert staff().get(CALLS).status_code == staff().get(latest()).status_code == 403
    assert admin_client.post(latest()).status_code == 403
    assert admin_client.post(latest().replace("change", "delete")).status_code == 404
