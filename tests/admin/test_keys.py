"""The merchant makes and revokes access keys."""

import pytest

from aigateway.models import AiToken
from aigateway.openai import create_key, find_key
from tests.admin import pages

KEYS = f"{pages.ROOT}/aikey/"


def status_with(client, secret):
    return client.get("/ai/v1/models", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_a_key_is_shown_once_works_and_is_revoked(staff, client, usage, provider):
    form = pages.visit(staff("add_aikey"), f"{KEYS}add/")
    page = form.submit(usage=usage.id, name=" Node  storefront ")
    secret = page.response.context["secret"]
    key = find_key(secret)
    assert f"OPENAI_BASE_URL=http://testserver/ai/v1\nOPENAI_API_KEY={secret}" in page.html
    assert (key.name, key.expires_at, status_with(client, secret)) == ("Node storefront", None, 200)

    assert secret not in form.submit(usage=usage.id, name=" Node  storefront ").html
    listed = pages.visit(form.client, KEYS)
    assert "Valid shop.writer" in listed
    assert secret not in listed.html + pages.visit(form.client, f"{KEYS}{key.pk}/change/").html

    assert "Revoked" in pages.post(form.client, f"{KEYS}{key.pk}/revoke/")
    assert (status_with(client, secret), AiToken.objects.count()) == (401, 1)


@pytest.mark.parametrize("typed", [{"days": "soon"}, {"name": "Taken"}, {"usage": ""}])
def test_a_refusal_is_beside_its_field(visit, usage, typed):
    create_key(usage, "Taken")

    page = visit(f"{KEYS}add/").submit(**{"usage": usage.id, "name": "Node", **typed})

    assert page.errors.keys() == typed.keys()


def test_rights_over_tokens_give_none_over_keys(db, staff, usage):
    key = find_key(create_key(usage, "Node"))
    client = staff("add_aitoken", "change_aitoken")

    assert client.get(KEYS).status_code == client.get(f"{KEYS}add/").status_code == 403
    assert "Node" not in pages.visit(client, f"{pages.ROOT}/aitoken/")
    client.post(f"{pages.ROOT}/aitoken/{key.pk}/revoke/")
    assert staff("view_aikey").post(f"{KEYS}{key.pk}/revoke/").status_code == 403
    assert AiToken.objects.get().is_valid


def test_the_list_does_not_call_valid_a_key_that_cannot_work(visit, usage):
    create_key(usage, "Node")

    assert "Its usage is inactive" in visit(KEYS)
