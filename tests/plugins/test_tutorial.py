"""The manual's provider, with its own format and authentication, added from outside the package."""

from decimal import Decimal

import pytest
from django.core import checks
from django.core.management import call_command

from aigateway import AiProviderUnavailableError, AiRequest, InvalidAiArgumentError
from aigateway.models import AiConnection
from aigateway.services import gateway, probes, register, registry, writer
from aigateway.testing import ScriptedAi
from tests.admin import pages
from tests.calls import only_row
from tests.plugins.conftest import SECRET, USE


def paths(server):
    return [request.path.removeprefix("/v1") for request in server.requests]


def test_one_module_and_one_setting_add_a_provider_with_no_migration(installed, db, usage):
    exec(USE, {})

    connection = AiConnection.objects.get()
    assert connection.base_url == "https://eu.acme.example"
    assert (connection.jurisdiction, connection.price_factor) == ("eu", Decimal("1.2"))
    assert registry.is_active(usage)
    assert register.row(usage.id).destination.provider == "acme"
    assert checks.run_checks(tags=["aigateway"]) == checks.run_checks(tags=["models"]) == []
    call_command("makemigrations", "aigateway", check=True, dry_run=True, verbosity=0)


def test_it_answers_and_is_charged_and_logged(acme, server, usage, call):
    response = call(AiRequest(usage, "Which tea?", max_output_tokens=200))

    assert (response.text, response.provider) == ("Green tea.", "acme")
    assert response.cost == only_row().cost == Decimal("0.000018")
    assert server.requests[-1].json["config"] == {"limit": 200}
    assert "authorization" not in server.requests[-1].headers


def test_its_token_is_kept_between_calls_and_renewed_when_refused(acme, server, usage):
    for token in ("first", "first", "second"):
        server.token = token
        gateway.complete(AiRequest(usage, "Which tea?"))

    assert paths(server) == ["/token", "/generate", "/generate", "/generate", "/token", "/generate"]


def test_its_connection_is_tested_and_its_models_imported(acme):
    assert probes.test_connection(acme).test_failure == ""
    assert [(m.name, m.context_size) for m in probes.import_models(acme)] == [("acme-2", 32000)]

    writer.save_connection(acme, details={"client_secret": "wrong"})
    assert probes.test_connection(acme).test_failure == "key_rejected"


def test_its_failures_are_ours_and_quote_no_secret(acme, server, usage):
    gateway.complete(AiRequest(usage, "Which tea?"))
    server.sends('{"text": "Green"}')
    server.sends(f'{{"error": {{"message": "No plan for {SECRET} here"}}}}', status=400)

    for reason in ("malformed_answer", "request_refused"):
        with pytest.raises(AiProviderUnavailableError) as failure:
            gateway.complete(AiRequest(usage, "Which tea?"))
        assert failure.value.reason == reason
    assert failure.value.provider_message == "No plan for [key] here"


@pytest.mark.parametrize(
    "options",
    [
        {"acme": {"candidateCount": 8}},
        {"acme": {"config": {"candidateCount": 8}}},
        {"acme": {"config": {"copies": 8}}},
        {"acme": {"config": {"limit": 10**6}}},
        {"acme": {"config": {"temperature": {"n": 8}}}},
        {"acme": {"config": [{"copies": 8}]}},
        {"bolt": {"copies": 8}},
        {"openai_compatible": {"extra_body": {"google": {"candidate_count": 8}}}},
        {"openai_compatible": {"generationConfig": {"maxOutputTokens": 10**6}}},
    ],
)
def test_no_option_passes_the_hold_by_default(installed, options):
    with pytest.raises(InvalidAiArgumentError, match="provider_options cannot set"):
        AiRequest("shop.writer", "Which tea?", provider_options=options)


def test_an_allowed_option_is_sent_and_one_slipped_in_later_is_not(acme, server, usage):
    options = {"acme": {"config": {"temperature": 0}}}
    request = AiRequest(usage, "Which tea?", max_output_tokens=9, provider_options=options)
    gateway.complete(request)
    request.provider_options["acme"]["candidateCount"] = 8

    with pytest.raises(InvalidAiArgumentError):
        gateway.complete(request)
    assert server.requests[-1].json["config"] == {"temperature": 0, "limit": 9}


def test_a_provider_in_a_known_format_says_only_what_differs(installed, route, server, usage):
    route("bolt")

    assert gateway.complete(AiRequest(usage, "Which tea?")).text == "Green tea."
    assert "api-key" in server.requests[0].headers
    assert "max_completion_tokens" in server.requests[0].json


def test_a_script_stands_in_for_it(acme, server, usage):
    with ScriptedAi() as script:
        writer.assign_tier("fast", acme, acme.own_models.get())
        script.answers("Oolong.")
        assert gateway.complete(AiRequest(usage, "Which tea?")).text == "Oolong."
    assert server.requests == []


def test_once_it_is_removed_its_rows_still_open(acme, usage, configure, admin_client):
    configure(PROVIDERS=[])

    assert registry.inactive_reason(usage) == "unknown_provider"
    for screen in [*pages.SCREENS, f"{pages.MODELS}{acme.own_models.get().pk}/change/"]:
        pages.visit(admin_client, screen)
    page = pages.visit(admin_client, f"{pages.CONNECTIONS}{acme.pk}/change/")
    assert "acme, is not installed" in page
    page.submit(active=False)
    assert not AiConnection.objects.get().active


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("shop.acme.Missing", "cannot be imported"),
        ("shop.acme.AcmeReader", "must be a subclass"),
        ("aigateway.providers.Adapter", "must define build, build_listing"),
        ("aigateway.providers.ChatAdapter", "needs a name"),
    ],
)
def test_a_wrong_setting_is_a_check_error_that_says_why(installed, configure, path, problem):
    configure(PROVIDERS=[path])

    [error] = [each for each in checks.run_checks() if each.id == "aigateway.E002"]
    assert problem in error.hint
