"""The consent page."""

from django.test import Client

from aigateway.models import AiFormSubmission, AiToken
from tests.mcp.oauth_client import *  # noqa: F403
from tests.mcp.oauth_client import CALLBACK, RESOURCE, query_of, text_of, works


def test_the_page_names_the_client_and_its_destination_and_grants_nothing_yet(assistant):
    page = assistant.ask(scope="anything", prompt="none")
    assert "<bdi>Tea Bot</bdi>" in text_of(page)
    assert "<strong>assistant.test</strong>" in text_of(page)
    assert " checked>" not in text_of(page)
    assert page["X-Frame-Options"] == "DENY"
    denial = {"error": "access_denied", "state": "a b&c", "iss": RESOURCE}
    assert query_of(page.context["denial"]) == denial
    assert not AiToken.objects.exists()


def test_an_unknown_client_or_address_is_offered_no_way_back(assistant):
    for changes in [
        {"client_id": None},
        {"client_id": assistant.client_id + "x"},
        {"client_id": "thé\0"},
        {"redirect_uri": None},
        {"redirect_uri": CALLBACK + "/more"},
        {"redirect_uri": "https://assistant.test:8443/callback"},
        {"redirect_uri": "https://elsewhere.test/callback"},
    ]:
        page = assistant.allow(**changes)
        assert (page.status_code, page.context["back"]) == (400, ""), changes
    for ending in ("&x=%zz", "&&x", "&state=again"):
        assert assistant.browser.get(assistant.consent_url() + ending).status_code == 400
    assert not AiToken.objects.exists()


def test_a_faulty_request_is_explained_with_a_link_back(assistant):
    for changes, error in [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"state": "\0"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"response_type": "code token"}, "unauthorized_client"),
        ({"resource": "https://elsewhere.test/ai/mcp"}, "invalid_target"),
    ]:
        page = assistant.allow(**changes)
        assert (page.status_code, query_of(page.context["back"])["error"]) == (400, error), changes
        assert "Refresh" not in page
    assert not AiToken.objects.exists()


def test_only_permissions_that_the_owner_holds_can_be_given(assistant):
    for form in ({"permissions": []}, {"permissions": ["auth.change_user"]}, {"days": 366}):
        assert assistant.allow(form).context["form"].errors
    assert not AiToken.objects.exists()


def test_the_form_cannot_change_where_the_code_goes(assistant):
    other = "https://assistant.test/other"
    assistant.client_id = assistant.register(redirect_uris=[CALLBACK, other]).json()["client_id"]
    assert assistant.allow({"redirect_uri": other}).context["back"].startswith(CALLBACK)


def test_another_site_cannot_send_the_form(assistant, owner):
    assistant.browser = Client(enforce_csrf_checks=True)
    assistant.browser.force_login(owner)
    assert assistant.allow().status_code == 403
    assert not AiToken.objects.exists()


def test_a_double_click_makes_one_grant_and_still_connects(assistant):
    form = {"csrfmiddlewaretoken": "same"}
    (code,) = {assistant.code(form), assistant.code(form)}
    assert code not in str(AiFormSubmission.objects.values().get())
    assert works(assistant.redeem(code).json())
    # An old tab must not send the code again, which would end the grant.
    assert "Refresh" not in assistant.allow(form)
    assert AiToken.objects.get().is_valid


def test_nobody_else_can_take_the_code(assistant, admin_client):
    ((url, _),) = assistant.allow().redirect_chain
    assert admin_client.get(url)["Location"] == "/admin/aigateway/aitoken/"


def test_tools_with_all_three_risks_are_flagged_before_the_code_leaves(assistant, risky_tools):
    page = assistant.allow()
    assert "all three risks" in text_of(page)
    assert "Refresh" not in page
