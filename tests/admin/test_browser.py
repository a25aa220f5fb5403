"""A merchant's tasks in a real browser, under a strict content security policy."""

import shlex
import threading

import httpx
import pytest
from playwright.sync_api import expect

from aigateway.admin.approvals import batches
from aigateway.models import AiAlert, AiProposal, AiToken, AiUsageLog
from aigateway.services import writer
from tests.admin import pages
from tests.admin.proposals import calls, describe, statuses
from tests.calls import wait_for_alerts
from tests.loopback import chat_deltas, chat_ending
from tests.shop.models import Product
from tests.tools.fixtures import *  # noqa: F403
from tests.tools.fixtures import SEARCH, UPDATE, price_of


def strict_policy(get_response):
    def middleware(request):
        response = get_response(request)
        response["Content-Security-Policy"] = "default-src 'self'"
        return response

    return middleware


@pytest.fixture
def office(settings, transactional_db, live_server, admin_client, page):
    """The admin's index, signed in. The browser reports whatever the policy blocks."""
    settings.MIDDLEWARE = [f"{__name__}.strict_policy", *settings.MIDDLEWARE]
    session = admin_client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.goto(f"{live_server.url}/admin/")
    return page


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name, exact=True).first.click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def menu(page, name):
    page.locator("#nav-sidebar").get_by_role("link", name=name, exact=True).click()


def send(page):
    page.get_by_label("Message").fill("Which tea for the morning?")
    press(page, "Send")


def test_from_nothing_to_a_budgeted_answer(office, server):
    page = office
    main = office.get_by_role("main")
    follow(page, "Overview")

    follow(page, "Connect a provider")
    surcharge = page.get_by_text("10% higher")
    page.get_by_label("Provider:").select_option("openai")
    expect(surcharge).to_be_hidden()
    page.get_by_label("Provider:").select_option("mistral")
    expect(surcharge).to_be_visible()
    page.get_by_label("API key").fill("sk-" + "first-key")
    page.get_by_text("Your own server, or another address").click()
    page.get_by_role("textbox", name="Address").fill(server.url)
    page.get_by_label("Private network").check()
    server.sends_json({"data": []})
    press(page, "Save and test")
    expect(main).to_contain_text("answered with its list of models")

    follow(page, "Choose the models")
    press(page, "Save")

    follow(page, "Set a monthly budget")
    page.get_by_label("Monthly budget").fill("25,50")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="shop.assistant")).to_contain_text("Running")

    follow(page, "Try it")
    send(page)
    expect(page.locator("#ai-answer")).to_have_text("Green tea.")

    menu(page, "Overview")
    expect(main).to_contain_text("of 25.50 USD")
    expect(main).not_to_contain_text("Get started")
    assert AiUsageLog.objects.get().status == "succeeded"


def test_a_budget_runs_out_and_is_raised(office, penny_provider, mailoutbox):
    page = office
    main = office.get_by_role("main")
    writer.save_shop_settings(alert_emails="ana@example.com")
    writer.save_usage_setting("shop.assistant", monthly_budget="0.02")
    follow(page, "Usages")
    follow(page, "Try it")
    for _ in range(2):
        send(page)
        expect(page.locator("#ai-answer")).to_be_visible()

    send(page)
    expect(main).to_contain_text("The monthly budget of this usage is used up.")
    assert len(penny_provider.requests) == 2
    wait_for_alerts()
    assert [mail.to for mail in mailoutbox] == [["ana@example.com"]]

    menu(page, "Overview")
    expect(main).to_contain_text("shop.assistant is not running")
    expect(main).to_contain_text("Budget used up")
    follow(page, "Fix this")
    page.get_by_label("Monthly budget").fill("1")
    press(page, "Save")

    menu(page, "Usages")
    follow(page, "Try it")
    calls_before = AiUsageLog.objects.count()
    page.get_by_label("Message").fill("Which tea for the morning?")
    page.get_by_role("button", name="Send").dblclick()
    expect(page.locator("#ai-answer")).to_be_visible()
    assert page.reload().request.method == "GET"
    assert AiUsageLog.objects.count() == calls_before + 1


def test_on_a_phone_no_page_scrolls_sideways_and_every_field_has_a_name(
    office, live_server, provider
):
    unnamed = """[...document.querySelectorAll("main :is(input, select, textarea)")]
        .filter(e => !["hidden", "submit"].includes(e.type) && !e.labels.length && !e.ariaLabel)
        .map(e => e.name)"""
    office.set_viewport_size({"width": 360, "height": 700})

    AiAlert.objects.create(event="1", kind="calls_refused", subject="shop.product_descriptions")
    additions = [f"{pages.ROOT}/{name}/add/" for name in ("aiconnection", "aimodel", "aitoken")]

    for url in [*pages.SCREENS, pages.ASSISTANT, *additions]:
        office.goto(live_server.url + url)
        assert office.evaluate("document.documentElement.scrollWidth") <= 360, url
        assert office.evaluate(unnamed) == [], url

    office.goto(live_server.url + pages.MODELS)
    price = office.locator(".field-typical").first.bounding_box()
    assert price["x"] + price["width"] <= 360


def test_a_price_proposed_over_mcp_changes_only_after_approval(office, sencha):
    page = office
    main = office.get_by_role("main")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    writer.set_mcp_enabled(True)
    follow(page, "Tools")
    follow(page, "MCP tokens")
    follow(page, "Create a token")
    page.get_by_label("Name").fill("Laptop")
    page.get_by_label("Can change product").check()
    page.get_by_role("button", name="Create").dblclick()
    page.get_by_role("button", name="Copy").nth(1).click()
    expect(main).to_contain_text("Copied")
    *_, url, _, header = shlex.split(page.evaluate("navigator.clipboard.readText()"))

    params = {"name": UPDATE, "arguments": {"id": sencha.pk, "price": "14,50"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    reply = httpx.post(url, json=message, headers=[header.split(": ")], trust_env=False).json()
    assert reply["result"]["structuredContent"]["status"] == "pending_approval"

    menu(page, "Overview")
    follow(page, "Review")
    follow(page, "Sencha")
    expect(main.locator("ins")).to_have_text("14.50")
    assert price_of(sencha) == 12
    press(page, "Approve")
    expect(main).to_contain_text("Applied: Change selling price")
    assert (str(price_of(sencha)), AiToken.objects.count()) == ("14.50", 1)


def test_a_range_is_rejected_and_the_rest_approved_in_steps(office, monkeypatch):
    monkeypatch.setattr(batches, "SECONDS_PER_REQUEST", 0)
    page = office
    main = office.get_by_role("main")
    describe(6)
    follow(page, "Approvals")
    expect(page.get_by_role("button", name="Approve selected")).to_be_disabled()

    page.get_by_label("Tea 5").check()
    page.get_by_label("Tea 5").press("Enter")
    page.get_by_label("Tea 3").click(modifiers=["Shift"])
    press(page, "Reject selected")
    expect(main).to_contain_text("3 proposals were rejected.")
    press(page, "Approve all…")
    press(page, "Yes, approve them")

    expect(main).to_contain_text("3 proposals were applied.")
    assert statuses() == ["applied"] * 3 + ["rejected"] * 3
    assert Product.objects.get(name="Tea 0").description == "Grassy."


def test_the_assistant_streams_and_its_proposal_is_one_click_away(office, route, server, sencha):
    page = office
    main = office.get_by_role("main")
    seen = threading.Event()
    route(tier="standard")
    calls(server, SEARCH, query="sencha")
    calls(server, UPDATE, id=sencha.pk, price=13)
    first, rest = chat_deltas("I proposed <b>13.00</b>", ", which waits.")
    server.sends(first, lambda: seen.wait(20), rest, *chat_ending())
    follow(page, "Assistant")

    page.get_by_label("Your message").fill("Raise Sencha by one euro.")
    press(page, "Send")
    expect(main).to_contain_text("I proposed <b>13.00</b>")
    expect(main).to_contain_text(f"{SEARCH} · 1 of 1")
    expect(main).not_to_contain_text("which waits")
    seen.set()
    expect(page.get_by_role("button", name="Send")).to_be_visible()

    page.reload()
    follow(page, f"Sent for approval: {AiProposal.objects.get().summary}")
    assert price_of(sencha) == 12
    press(page, "Approve")
    expect(main).to_contain_text("Applied")
    assert price_of(sencha) == 13
