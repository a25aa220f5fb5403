"""The menu, its tabs, and the words that Django leaves in English."""

import re

from django.utils import translation

from aigateway.admin.permissions import permission_labels
from tests.admin import pages
from tests.admin.pages import CONNECTIONS, LOG, MODELS, OVERVIEW, REGISTER, TIERS


def menu(client, url="/admin/"):
    sections = client.get(url).context["available_apps"]
    (entries,) = [s["models"] for s in sections if s["app_label"] == "aigateway"]
    return {str(entry["name"]): entry["admin_url"] for entry in entries}


def tabs(page):
    (nav,) = re.findall(r'<nav class="ai-tabs".*?</nav>', page.html, re.DOTALL)
    return dict(re.findall(r'href="([^"]*)"( aria-current)?', nav))


def test_the_menu_has_seven_entries_and_starts_with_the_overview(admin_client):
    entries = menu(admin_client)

    assert len(entries) == 7
    assert next(iter(entries.items())) == ("Overview", OVERVIEW)


def test_a_screen_has_tabs_and_highlights_its_entry(admin_client, visit):
    assert tabs(visit(MODELS)) == {CONNECTIONS: "", MODELS: " aria-current", TIERS: ""}
    assert menu(admin_client, TIERS)["Providers"] == TIERS


def test_entries_and_tabs_lead_only_to_what_the_user_may_open(staff):
    client = staff("view_aiusagelog", "view_aiusagesetting")

    assert menu(client)["Costs and records"] == LOG
    assert "Providers" not in menu(client)
    assert list(tabs(pages.visit(client, LOG))) == [LOG, REGISTER]


def test_the_history_is_read_in_french(admin_client, visit, in_french, connection, server):
    server.sends_json({"data": []})
    pages.act(admin_client, CONNECTIONS, "test", connection)

    history = visit(f"{CONNECTIONS}{connection.pk}/history/")

    assert "Test" in history
    assert "Tested." not in history


def test_permissions_are_named_in_french(db):
    with translation.override("fr"):
        labels = permission_labels(["auth.view_user"])

    assert labels == {"auth.view_user": "Peut consulter\N{NO-BREAK SPACE}: utilisateur"}


def test_the_user_and_group_forms_name_our_permissions_in_french(
    admin_client, admin_user, settings
):
    admin_client.cookies[settings.LANGUAGE_COOKIE_NAME] = "fr"

    for url in ("/admin/auth/group/add/", f"/admin/auth/user/{admin_user.pk}/change/"):
        page = admin_client.get(url).content.decode()
        ours = re.findall(r">IA \| (.*?)</option>", page)

        assert "connexion | Peut consulter\N{NO-BREAK SPACE}: connexion" in ours
        assert [label for label in ours if "Can " in label] == []
        assert "Can add group" in page
