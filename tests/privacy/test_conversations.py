"""The admin shows what visitors asked and were told, only where prompts are stored."""

from datetime import timedelta

import pytest
import time_machine
from django.template import Context, Template
from django.test import Client
from django.utils import timezone

from aigateway import pagination
from aigateway.models import AiStoredExchange
from aigateway.services import maintenance, writer
from tests.admin import pages
from tests.agent.scripts import call
from tests.loopback import CUT, chat_deltas
from tests.privacy.site import CONVERSATIONS, rate, say, tables_with

pytestmark = [pytest.mark.urls("tests.privacy.site"), pytest.mark.usefixtures("storing")]


def widget():
    return Template('{% load aigateway %}{% ai_chat "shop.assistant" %}').render(Context())


def opened(page):
    return [
        pages.visit(page.client, url)
        for url in page.links
        if url[len(CONVERSATIONS) : -1].isdigit()
    ]


def test_a_conversation_shows_its_tools_cost_and_ending_after_the_visitor_clears_it(
    client, model, stock, visit
):
    model.says(call(), "Seven <b>tins</b>.")
    say(client, "Any <i>sencha</i>?")
    client.post("/chat/", {"action": "handover", "email": "a@example.com", "message": "Call me"})
    correlation_id = client.get("/chat/").json()["conversation"]
    client.delete("/chat/")

    listed = visit(CONVERSATIONS)
    (page,) = opened(listed)

    assert "Any <i>sencha</i>?" in listed
    assert "Sent to a person 2 0.0" in listed
    for text in ("shop_stock · Succeeded", "Seven <b>tins</b>.", "Call me", correlation_id, "USD"):
        assert text in page
    assert f"{pages.LOG}?q={correlation_id}" in page.links


def test_a_broken_answer_is_kept_as_such_and_a_refusal_is_not_kept(client, provider, visit):
    writer.save_usage_setting("shop.assistant", requests_per_day=1)
    provider.sends(*chat_deltas("The price is 1"), CUT)
    say(client)
    assert client.post("/chat/", {"message": "Again"}).status_code == 429

    (page,) = opened(visit(CONVERSATIONS))

    assert "The price is 1 Failed" in page
    assert AiStoredExchange.objects.count() == 1


def test_they_are_searched_filtered_by_rating_and_paged(provider, visit, monkeypatch):
    for question, rating in [("Is it vegan?", "bad"), ("100% organic?", "good"), ("Hello", "")]:
        say(client := Client(), question)
        if rating:
            rate(client, rating)
        say(client, "Thanks")

    def found(**query):
        page = visit(CONVERSATIONS, **query)
        return [word for word in ("vegan", "organic", "Hello") if word in page]

    assert found(q=" VEGAN  green ") == found(rating="bad") == ["vegan"]
    assert found(q="%") == found(rating="good") == ["organic"]
    assert found(q="vegan", rating="good") == found(usage="shop.other") == found(q="\0") == []
    assert len(opened(visit(CONVERSATIONS, q=client.get("/chat/").json()["conversation"]))) == 1
    monkeypatch.setattr(pagination, "PAGE_SIZE", 2)
    assert found() == found(before="²") == ["organic", "Hello"]
    assert "vegan" in visit(CONVERSATIONS).follow("Older")


def test_they_follow_the_usages_storage_retention_and_permission(client, provider, staff):
    say(client, "hazelnut")
    reader = staff("view_aistoredprompt")
    (page,) = opened(pages.visit(reader, CONVERSATIONS))

    assert "Conversations are kept for 7 days" in widget()
    assert "7 days" in client.get("/chat/").json()["kept"]
    for url in (CONVERSATIONS, page.url):
        assert staff("view_aiusagelog").get(url).status_code == 403
    with time_machine.travel(timezone.now() + timedelta(days=6)):
        maintenance.purge()
        assert "hazelnut" in pages.visit(reader, page.url)
    with time_machine.travel(timezone.now() + timedelta(days=8)):
        assert "No conversation is kept." in pages.visit(reader, page.url)
        maintenance.purge()
        assert tables_with("hazelnut") == set()

    writer.save_usage_setting("shop.assistant", store_prompts=False)
    say(client)
    assert not AiStoredExchange.objects.exists()
    assert "are kept" not in widget()


def test_personal_data_that_the_usage_hides_is_not_kept_either(client, provider):
    writer.save_usage_setting("shop.assistant", guardrails={"personal_data": "block"})

    say(client, "Write to ada@example.com")

    assert AiStoredExchange.objects.get().question.startswith("Write to ")
    assert tables_with("ada@example.com") == {"AiChatExchange"}
