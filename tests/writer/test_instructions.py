"""The merchant's own words go before every request, and each call names their version."""

import pytest
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.test.utils import CaptureQueriesContext

from aigateway import AiRequest, InvalidAiArgumentError, declarations, declare_usage
from aigateway.models import AiUsageLog, AiUsageSetting
from aigateway.operations.transfer import exporting, importing
from aigateway.services import exports, gateway, writer
from tests.admin import pages
from tests.tools.fixtures import person

pytestmark = pytest.mark.django_db
USAGE = "shop.replies"
DEFAULT = "Be polite."
OWN = "Tutoyez le client.\nJamais de promesse."
VERSIONS = f"{pages.USAGES}{USAGE}/instructions/"


def declare(instructions=DEFAULT):
    declarations.usages.pop(USAGE, None)
    options = {"purpose": "Replies.", "audience": "admin", "tier": "fast"}
    return declare_usage(USAGE, instructions=instructions, **options)


@pytest.fixture
def ask(provider):
    """Makes a call, and returns the system text that was sent and the version that was logged."""
    declare()

    def ask(system=None):
        provider.answers("Hello.")
        response = gateway.complete(AiRequest(USAGE, "Hi", system=system))
        first = provider.requests[-1].json["messages"][0]
        sent = first["content"] if first["role"] == "system" else None
        return sent, AiUsageLog.objects.get(pk=response.log_id).instructions_version

    return ask


def test_they_precede_the_requests_own_and_are_versioned(ask):
    sent, first = ask("Answer in JSON.")
    assert sent == "Be polite.\n\nAnswer in JSON."
    writer.save_usage_setting(USAGE, instructions=f" {OWN}\r\n")
    sent, second = ask()
    assert sent == OWN
    assert len({first, second, ""}) == 3

    writer.restore_instructions(USAGE, first)
    assert (ask(), AiUsageSetting.objects.get(usage_id=USAGE).instructions) == (
        (DEFAULT, first),
        "",
    )
    writer.delete_usage_setting(USAGE)
    writer.restore_instructions(USAGE, second)
    assert ask() == (OWN, second)


def test_they_add_no_query_to_a_call(ask):
    def queries():
        ask()
        with CaptureQueriesContext(connection) as made:
            ask()
        return len(made)

    declare("")
    without = queries()
    assert ask() == (None, "")
    writer.save_usage_setting(USAGE, instructions=OWN)
    assert queries() == without


def test_a_default_outlives_the_release_that_declared_it(ask):
    emit_post_migrate_signal(0, False, "default")
    _, first = ask()
    declare("Be brief.")
    assert ask()[0] == "Be brief."
    writer.restore_instructions(USAGE, first)
    assert ask() == (DEFAULT, first)


def test_the_merchant_edits_and_restores_them_in_the_admin(ask, admin_client):
    _, first = ask()
    page = pages.visit(admin_client, f"{pages.USAGES}{USAGE}/change/")
    assert f"{DEFAULT}</textarea>" in page.html
    page.submit(instructions=OWN)
    _, second = ask()

    entry = AiUsageLog.objects.get(instructions_version=second)
    assert (
        f"{VERSIONS}#v-{second}"
        in pages.visit(admin_client, f"{pages.LOG}{entry.pk}/change/").links
    )
    assert f"Version {second} In force" in pages.visit(admin_client, VERSIONS)
    assert f"Version {first} In force" in pages.post(admin_client, VERSIONS, {"version": first})
    assert ask() == (DEFAULT, first)
    assert "no version 'gone'" in pages.post(admin_client, VERSIONS, {"version": "gone"})


def test_restoring_takes_the_right_to_change(ask):
    client = pages.client_of(person("reader", "aigateway.view_aiusagesetting"))
    assert DEFAULT in pages.visit(client, VERSIONS)
    assert client.post(VERSIONS, {"version": ask()[1]}).status_code == 403


def test_the_api_the_register_and_the_settings_file_have_them(ask, admin_client):
    url = f"/ai/api/usage-settings/{USAGE}/"
    admin_client.patch(url, {"instructions": OWN}, content_type="application/json")
    sent, version = ask()
    listed = admin_client.get(f"{url}instructions/").json()["results"]
    assert [(each["text"], each["in_force"]) for each in listed] == [(OWN, True), (DEFAULT, False)]
    assert admin_client.get("/ai/api/log/").json()["results"][0]["instructions_version"] == version
    (row,) = [row for row in exports.register().rows if row["usage_id"] == USAGE]
    assert (sent, row["instructions"], row["instructions_version"]) == (OWN, OWN, version)

    document = exporting.document()
    writer.delete_usage_setting(USAGE)
    importing.apply(document)
    assert ask() == (OWN, version)


def test_what_could_not_be_sent_is_refused(ask):
    declare_usage("shop.search", purpose="Finds.", audience="admin", capabilities=["embeddings"])
    for usage, text in [(USAGE, "x" * 20_001), ("shop.search", OWN)]:
        with pytest.raises(InvalidAiArgumentError) as refused:
            writer.save_usage_setting(usage, instructions=text)
        assert refused.value.field == "instructions"
