import re
import shlex
from datetime import timedelta

import pytest
import time_machine
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.utils import timezone
from django.views.debug import ExceptionReporter

from aigateway import mcp
from aigateway.models import AiProposal, AiToken
from aigateway.services import writer
from tests.admin import pages
from tests.admin.pages import client_of
from tests.mcp.peers import Peer
from tests.tools.fixtures import *  # noqa: F403
from tests.tools.fixtures import CHANGE, GET, SEARCH, UPDATE, VIEW, person

TOKENS = f"{pages.ROOT}/aitoken/"
ADD = f"{TOKENS}add/"


@pytest.fixture
def owner(db):
    return person("owner", VIEW, "aigateway.add_aitoken")


@pytest.fixture
def form(owner):
    writer.set_mcp_enabled(True)
    return pages.visit(client_of(owner), ADD)


@pytest.fixture
def secret(manager):
    writer.set_mcp_enabled(True)
    return mcp.create_token(manager, "Desk", [VIEW, CHANGE])


@pytest.fixture
def token(secret):
    return mcp.find_token(secret)


def test_the_line_to_paste_opens_the_tools(form, owner):
    page = form.submit(name="Laptop", permissions=[VIEW], days=" 30 ")

    *_, url, _, header = shlex.split(page.response.context["command"])
    assert page.response.context["command"] in page
    assert url == "http://testserver/ai/mcp/"
    assert Peer(header.split()[-1], "2025-11-25").names() == [GET, SEARCH]
    token = AiToken.objects.get()
    assert (token.user, round((token.expires_at - timezone.now()) / timedelta(1))) == (owner, 30)


def test_the_secret_is_in_one_response_and_nowhere_else(form, caplog):
    page = form.submit(name="Laptop", permissions=[VIEW])
    secret = page.response.context["secret"]
    token = AiToken.objects.get()
    assert (page.response.redirect_chain, secret in page) == ([], True)
    assert "no-store" in page.response["Cache-Control"]

    reloaded = form.submit(name="Laptop", permissions=[VIEW])
    assert "already sent" in reloaded
    assert AiToken.objects.count() == 1

    one = f"{TOKENS}{token.pk}/"
    later = ["/admin/", TOKENS, f"{one}change/", f"{one}history/", f"{one}revoke/"]
    elsewhere = [
        *(pages.visit(form.client, url).html for url in later),
        *(reloaded.html, page.response.headers, form.client.cookies, caplog.text),
        [session.get_decoded() for session in Session.objects.all()],
        list(LogEntry.objects.values()),
    ]
    assert not [each for each in map(str, elsewhere) if secret in each or token.digest in each]
    assert (AiToken.objects.count(), LogEntry.objects.count()) == (1, 1)


def test_an_error_report_does_not_hold_the_secret(form, monkeypatch):
    monkeypatch.setattr(mcp, "client_config", lambda url, secret, client: 1 / 0)
    form.client.raise_request_exception = False

    response = form.client.post(ADD, {"name": "Laptop", "permissions": VIEW, "days": 1})

    report = ExceptionReporter(response.wsgi_request, *response.exc_info).get_traceback_html()
    assert "ZeroDivisionError" in report
    assert not re.search(r"aigw_[\w-]{43}", report)


def test_nobody_makes_a_token_with_more_rights_or_for_another(form, admin_user, owner):
    assert CHANGE not in form.html
    assert list(form.submit(name="Laptop", permissions=[VIEW, CHANGE]).errors) == ["permissions"]

    form.client.post(ADD, {"name": "Laptop", "permissions": VIEW, "days": 1, "user": admin_user.pk})

    assert AiToken.objects.values_list("user", "permissions").get() == (owner.pk, [VIEW])


@pytest.mark.parametrize(
    "typed",
    [{"days": "366"}, {"days": "0"}, {"days": "soon"}, {"name": "a" * 101}, {"permissions": []}],
)
def test_a_refusal_is_beside_its_field(form, typed):
    page = form.submit(**{"name": "Laptop", "permissions": [VIEW], **typed})

    assert page.errors.keys() == typed.keys()
    assert not AiToken.objects.exists()


def test_someone_whose_rights_open_no_tool_is_told_so(staff):
    assert "could do nothing" in pages.visit(staff("add_aitoken"), ADD)


def test_who_sees_and_who_revokes(owner, token, staff):
    own = mcp.find_token(mcp.create_token(owner, "Laptop", [VIEW]))
    maker = client_of(owner)
    viewer = staff("view_aitoken")
    revoke = f"{TOKENS}{token.pk}/revoke/"

    assert staff().get(TOKENS).status_code == viewer.get(ADD).status_code == 403
    assert ("Desk" in pages.visit(maker, TOKENS), "Desk" in pages.visit(viewer, TOKENS)) == (0, 1)
    assert viewer.post(revoke).status_code == 403
    maker.post(revoke)
    maker.post(f"{TOKENS}{own.pk}/revoke/")
    assert list(AiToken.objects.filter(revoked_at=None)) == [token]

    staff("change_aitoken").post(revoke)
    assert not AiToken.objects.filter(revoked_at=None)


def test_revoking_ends_the_token_and_rejects_its_proposals(visit, secret, token, sencha):
    peer = Peer(secret, "2025-11-25")
    peer.call(UPDATE, id=sencha.pk, price=13)
    page = visit(f"{TOKENS}{token.pk}/change/")
    assert "Sencha" in page.follow("Proposals")
    (calls,) = (link for link in page.links if "aitoolcalllog/?token=" in link)
    assert f"{UPDATE} Sent for approval MCP" in visit(calls)
    asking = visit(f"{TOKENS}{token.pk}/revoke/")
    assert peer.send().status_code == 200

    done = pages.post(asking.client, asking.url)

    assert "“Desk” was revoked. 1 proposal was rejected." in done
    assert (peer.send().status_code, AiProposal.objects.get().status) == (401, "rejected")
    assert "Revoked." in page.follow("History")


def test_the_list_says_why_a_token_does_not_work(visit, token, manager):
    assert "Valid manager" in visit(TOKENS)
    manager.is_active = False
    manager.save()
    assert "Its owner has no access" in visit(TOKENS)
    AiToken.objects.update(expires_at=timezone.now() + timedelta(days=1))
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        assert "Expired" in visit(TOKENS)


def test_the_state_of_the_server_is_shown_with_a_link_to_its_switch(visit):
    page = visit(TOKENS)
    assert "The MCP server is off" in page
    assert f"{pages.OVERVIEW}#id_mcp_enabled" in page.links

    writer.set_mcp_enabled(True)
    assert "is on, at http://testserver/ai/mcp/" in visit(TOKENS)
    assert "not https" in visit(TOKENS)

    writer.set_enabled(False)
    assert "AI is off for the whole shop" in visit(TOKENS)


@pytest.mark.urls("tests.admin.hosted")
def test_a_shop_that_did_not_include_the_urls_is_told(visit):
    page = visit("/shop/office/aigateway/aitoken/add/").submit(name="Laptop", permissions=[VIEW])

    assert "must include aigateway.urls" in page
    assert "aigw_" in page


def test_a_token_with_all_three_risks_is_flagged_everywhere(visit, risky_tools, token, form):
    assert "All three risks" in visit(TOKENS)
    assert "gathers all three risks" in visit(f"{TOKENS}{token.pk}/change/")
    assert "gathers all three risks" in form.submit(name="Laptop", permissions=[VIEW])
    for url in (pages.OVERVIEW, pages.REGISTER, f"{pages.ROOT}/tools/"):
        assert "The MCP token “Desk” gathers all three risks." in visit(url)
    form.client.force_login(person("auditor", "aigateway.view_aiusagesetting"))
    exported = pages.downloaded(form.client.get(pages.REGISTER, {"format": "json"}))
    assert f"mcp:{token.pk}" in exported
