"""The fields that a provider declares, through the writer, the admin and the API."""

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from aigateway import InvalidAiArgumentError
from aigateway.models import AiConnection
from aigateway.services import explainer, probes, writer
from aigateway.tools.console import masking
from tests.admin import pages
from tests.admin.test_browser import office  # noqa: F401
from tests.api.client import Api, staff
from tests.plugins.conftest import DETAILS, SECRET

NEW = {"code": "acme", "title": "Acme", "provider": "acme"}


@pytest.fixture
def connection(installed, db):
    return writer.save_connection(**NEW, details={**DETAILS, "region": " EU "})


def refused(*connection, **fields):
    with pytest.raises(InvalidAiArgumentError) as refusal:
        writer.save_connection(*connection, **fields)
    assert SECRET not in str(refusal.value)
    return refusal.value.field


def test_a_secret_is_stored_encrypted_and_a_blank_one_keeps_it(connection):
    writer.save_connection(connection, details={"client_secret": " "})

    stored = AiConnection.objects.values().get()
    assert stored["details"] == {"region": "eu", "client_id": "shop"}
    assert stored["encrypted_details"] == connection.encrypted_details != {}
    assert SECRET not in str(stored)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({}, "details.region"),
        ({"details": SECRET}, "details"),
        ({"details": {**DETAILS, "region": SECRET}}, "details.region"),
        ({"details": {**DETAILS, "client_id": ["shop"]}}, "details.client_id"),
        ({"details": {**DETAILS, "client_secret": ""}}, "details.client_secret"),
        ({"details": {**DETAILS, "client_secret": "x" * 20_000}}, "details.client_secret"),
        ({"details": {**DETAILS, "colour": "green"}}, "colour"),
        ({"details": DETAILS, "api_key": "sk-1"}, "api_key"),
        ({"details": DETAILS, "provider": "mistral"}, "details"),
    ],
)
def test_a_wrong_value_is_refused_by_name_and_never_quoted(installed, db, fields, field):
    assert refused(**{**NEW, **fields}) == field


def test_address_place_and_price_follow_the_region_once_the_secret_is_given_again(connection):
    assert refused(connection, details={"region": "us"}) == "details.client_secret"
    assert refused(connection, base_url="https://llm.example") == "details.client_secret"
    moved = {"region": "us", "client_secret": SECRET}
    assert refused(connection, details=moved, jurisdiction="eu") == "jurisdiction"

    row = writer.save_connection(connection, details=moved)

    assert row.base_url == "https://us.acme.example"
    assert (row.jurisdiction, row.price_factor) == ("outside_eu", 1)


def test_a_connection_that_lacks_a_newly_required_field_says_so_and_can_be_mended(connection):
    AiConnection.objects.update(details={"client_id": "shop"})

    assert "lacks “Region”" in explainer.explain_test(probes.test_connection(connection))
    assert not writer.save_connection(connection, active=False).active
    assert writer.save_connection(connection, details=DETAILS).details["region"] == "eu"


def test_the_console_agent_masks_them(connection):
    assert SECRET in set(masking.known_secrets())


def test_another_provider_gets_none_of_them(connection):
    row = writer.save_connection(connection, provider="mistral", api_key="sk-1")

    assert (row.details, row.encrypted_details) == ({}, {})
    assert row.base_url == "https://api.eu.mistral.ai/v1"


def test_secrets_are_rotated_with_the_keys(acme, settings):
    settings.SECRET_KEY_FALLBACKS = [settings.SECRET_KEY]
    settings.SECRET_KEY = "a-new-secret"
    call_command("ai_rotate_keys")
    settings.SECRET_KEY_FALLBACKS = []
    assert probes.test_connection(acme).test_failure == ""

    settings.SECRET_KEY = "yet-another"
    assert probes.test_connection(acme).test_failure == "key_unreadable"


def test_the_api_writes_them_and_shows_only_those_that_are_not_secret(installed, db):
    api = Api(staff(is_superuser=True))

    shown = api.post("connections", {**NEW, "details": DETAILS})

    assert shown["details"] == {"region": "eu", "client_id": "shop"}
    assert shown["stored_secrets"] == ["client_secret"]
    assert api.put(f"connections/{shown['id']}", shown) == shown
    assert api.results("connections", provider="acme") == [shown]
    assert SECRET not in str(shown)


def test_the_form_keeps_a_stored_secret_and_asks_for_it_after_a_move(connection, admin_client):
    page = pages.visit(admin_client, f"{pages.CONNECTIONS}{connection.pk}/change/")
    page = page.submit(title="Renamed")
    assert AiConnection.objects.get(title="Renamed").encrypted_details
    page = page.submit(**{"detail-acme-region": "us"})
    assert "Enter it again" in page.errors["secret-acme-client_secret"]

    page = page.submit(**{"secret-acme-client_secret": SECRET, "detail-acme-client_id": ""})
    assert set(page.errors) == {"detail-acme-client_id"}
    assert SECRET not in page.html

    page.submit(**{"detail-acme-client_id": "shop"})
    assert AiConnection.objects.get().base_url == "https://us.acme.example"


def test_a_merchant_sees_only_the_chosen_providers_fields(installed, office, live_server):  # noqa: F811
    office.goto(f"{live_server.url}{pages.CONNECTIONS}add/")
    expect(office.get_by_label("Client secret")).to_be_hidden()
    office.get_by_label("API key").fill("meant-for-mistral")

    office.locator("#id_provider").select_option(label="Acme")
    expect(office.get_by_label("API key")).to_be_hidden()
    expect(office.get_by_text("Mistral is reached")).to_be_hidden()
    expect(office.get_by_text("In Acme's console, under Apps.")).to_be_visible()
    office.get_by_role("combobox", name="Region").select_option(label="Europe")
    office.get_by_label("Client id").fill("shop")
    office.get_by_label("Client secret").fill(SECRET)
    office.get_by_role("button", name="Save", exact=True).click()

    expect(office.get_by_text("A value is stored.")).to_be_visible()
    assert AiConnection.objects.get().details == {"region": "eu", "client_id": "shop"}
