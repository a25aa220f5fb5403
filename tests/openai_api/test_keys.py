"""A valid key is the only way in."""

from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from aigateway import AiError, declare_external_usage, mcp
from aigateway.models import AiToken
from aigateway.openai import create_key, find_key, revoke_key
from aigateway.services import writer
from tests.mcp.peers import Peer


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer ", "Bearer aigw_é", "Basic abc"])
def test_nothing_gets_in_without_a_key_whatever_its_cookie(admin_client, header):
    response = admin_client.get("/ai/v1/models", headers={"Authorization": header})

    assert (response.status_code, response.json()["error"]["code"]) == (401, "invalid_api_key")


def test_a_key_and_an_mcp_token_do_not_pass_for_each_other(post, secret, admin_user):
    writer.set_mcp_enabled(True)
    token = mcp.create_token(admin_user, "Laptop", ["shop.view_product"])

    assert post(headers=bearer(token)).status_code == 401
    assert Peer(secret, "2025-11-25").send().status_code == 401
    assert (find_key(token), mcp.find_token(secret)) == (None, None)


def test_a_key_ends_when_it_is_revoked_or_expires(post, provider, secret, usage):
    brief = create_key(usage, "Trial", days=1)
    assert post(headers=bearer(f" {brief} ")).status_code == 200
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        assert [post(headers=bearer(brief)).status_code, post().status_code] == [401, 200]

    revoke_key(find_key(secret))

    assert post().status_code == 401
    assert secret[5:-4] not in str(list(AiToken.objects.values()))


def test_a_browser_is_refused_and_no_cookie_is_set(post, provider):
    assert post(headers={"Origin": "http://testserver"}).status_code == 403
    assert post().cookies == {}


def test_a_key_is_checked_with_one_read(client, secret):
    client.get("/ai/v1/models/any", headers=bearer(secret))

    with CaptureQueriesContext(connection) as queries:
        assert client.get("/ai/v1/models/any", headers=bearer(secret)).status_code == 200

    assert [query["sql"].split()[0] for query in queries] == ["SELECT"]
    assert find_key(secret).last_used_at


def test_a_key_needs_a_usage_that_asks_a_model_and_a_name(db, usage):
    outside = declare_external_usage("shop.maps", purpose="Draws maps.")
    for arguments in (("shop.typo", "Key"), (outside, "Key"), (usage, " ")):
        with pytest.raises(AiError):
            create_key(*arguments)
    assert not AiToken.objects.exists()
