"""The widget in Chromium, served by gunicorn under a strict content security policy."""

import pytest
from playwright.sync_api import expect

from aigateway.models import AiChatExchange, AiUsageLog
from aigateway.services import writer
from tests.agent.scripts import call
from tests.loopback import CUT, chat_deltas, chat_ending
from tests.storefront.servers import eventually
from tests.tools.fixtures import person

pytestmark = pytest.mark.parametrize("_running", ["gunicorn"], indirect=True)


@pytest.fixture
def chat(site, provider, page):
    page.goto(site)
    return page


def ask(page, message="Which tea?"):
    page.get_by_role("textbox").fill(message)
    page.get_by_role("textbox").press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name)


def answer(page):
    return page.locator(".ai-chat-answer").last


def shows_notice(page):
    expect(page.get_by_text("You are talking with an AI assistant.")).to_be_in_viewport()


def test_a_streamed_chat_is_text_and_survives_a_reload(chat, provider, gate):
    markup = "<img src=x onerror=alert(1)> **tea**"
    provider.sends(*chat_deltas("Green "), held := gate(), *chat_deltas(markup), *chat_ending())
    shows_notice(chat)

    ask(chat, "<b>Which</b> tea?")

    expect(answer(chat)).to_have_text("Assistant:Green")
    shows_notice(chat)
    held.set()
    expect(chat.locator(".ai-chat-spoken")).to_have_text(f"Green {markup}")
    expect(chat.get_by_role("textbox")).to_be_focused()
    chat.reload()
    expect(answer(chat)).to_contain_text(f"Green {markup}")
    expect(chat.locator(".ai-chat-question")).to_contain_text("<b>Which</b> tea?")
    expect(chat.locator("ai-chat :is(img, b)")).to_have_count(0)

    button(chat, "New conversation").click()
    expect(chat.get_by_role("log")).to_have_text("Hello! Ask me about our teas.")
    assert not AiChatExchange.objects.exists()


def test_stop_ends_the_call_and_the_chat_goes_on(chat, provider, gate):
    provider.sends(*chat_deltas("Black\n" * 30 + "tea"), gate(), *chat_ending())
    ask(chat)
    expect(answer(chat)).to_contain_text("Black")

    button(chat, "Stop").click()

    expect(answer(chat).get_by_text("Stopped.")).to_be_in_viewport(ratio=1)
    eventually(AiUsageLog.objects.filter(status="aborted").exists)
    ask(chat, "And green?")
    expect(answer(chat)).to_contain_text("Green tea.")


def test_a_spent_budget_is_a_friendly_refusal_and_then_no_widget(chat, browser_errors):
    writer.save_usage_setting("shop.assistant", monthly_budget="0.001")

    ask(chat)

    expect(chat.get_by_role("alert")).to_have_text("This feature is not available at the moment.")
    expect(chat.get_by_role("textbox")).to_have_value("Which tea?")
    shows_notice(chat)
    assert "503" in browser_errors.pop()
    chat.reload()
    expect(chat.locator("ai-chat")).to_have_count(0)


def test_a_cut_answer_stays_with_a_message(chat, provider):
    provider.sends(*chat_deltas("Green "), CUT)
    ask(chat)
    expect(chat.get_by_role("alert")).not_to_be_empty()
    expect(answer(chat)).to_contain_text("Green")
    expect(button(chat, "Send")).to_be_visible()


def test_notes_link_only_to_this_site(chat, model, site):
    model.says(call(), "Seven.")
    ask(chat)
    expect(answer(chat)).to_contain_text("ElsewhereSeven.")
    expect(chat.get_by_role("link")).to_have_attribute("href", f"{site}/stock/")


def test_signing_in_elsewhere_does_not_break_an_open_page(chat, site, browser_errors):
    person("ada", is_staff=False)
    ask(chat, "Before")
    expect(chat.locator(".ai-chat-spoken")).to_have_text("Green tea.")
    chat.context.new_page().goto(f"{site}/sign-in/")

    ask(chat, "After")

    expect(chat.locator(".ai-chat-question")).to_have_text(["You:After"])
    expect(answer(chat)).to_contain_text("Green tea.")
    assert "403" in browser_errors.pop()


def test_a_floating_chat_fits_a_phone_and_costs_no_request_until_used(site, provider, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 320, "height": 480})
    page.goto(f"{site}/?floating")

    page.locator("summary").press("Enter")

    expect(page.get_by_role("textbox")).to_be_focused()
    expect(page.locator(".ai-chat-panel")).to_be_in_viewport(ratio=1)
    shows_notice(page)
    assert (f"{site}/chat/" in asked, page.context.cookies()) == (False, [])
    page.keyboard.press("Escape")
    expect(page.locator("summary")).to_be_focused()
    expect(page.get_by_role("textbox")).to_be_hidden()
