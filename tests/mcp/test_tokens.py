import json
import shlex
from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth import get_user_model
from django.utils import timezone

from aigateway import InvalidAiArgumentError, mcp, tools
from aigateway.models import AiProposal, AiToken
from tests.mcp.peers import Peer
from tests.tools.fixtures import (
    CHANGE,
    GET,
    SEARCH,
    UPDATE,
    VIEW,
    permission,
    person,
    price_of,
    propose,
    signed_in,
)


def test_only_a_hash_of_the_secret_is_stored(secret):
    assert secret[5:-4] not in str(list(AiToken.objects.values()))
    assert mcp.find_token(secret).last_characters == secret[-4:]
    assert mcp.find_token(AiToken.objects.get().digest) is None


def test_a_token_lasts_ninety_days_and_its_use_is_noted(stateless):
    for days, status in ((89, 200), (91, 401)):
        with time_machine.travel(timezone.now() + timedelta(days=days)):
            assert stateless.send().status_code == status
    token = AiToken.objects.get()
    assert (token.last_used_at - token.created_at).days == 89


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        *(({"days": days}, "days") for days in (0, 366, None)),
        *(({"name": name}, "name") for name in (" ", "x" * 101, "a\0")),
        *(({"permissions": p}, "permissions") for p in ([], VIEW, [CHANGE], ["staff"], [1])),
    ],
)
def test_a_token_that_makes_no_sense_is_refused(clerk, changes, field):
    with pytest.raises(InvalidAiArgumentError) as refusal:
        mcp.create_token(clerk, **{"name": "Laptop", "permissions": [VIEW], **changes})
    assert (refusal.value.field, AiToken.objects.count()) == (field, 0)


def test_the_owner_is_staff_and_the_permissions_exist(admin_user):
    with pytest.raises(InvalidAiArgumentError, match="staff member"):
        mcp.create_token(person("buyer", VIEW, is_staff=False), "Laptop", [VIEW])
    with pytest.raises(InvalidAiArgumentError, match="no permission"):
        mcp.create_token(admin_user, "Laptop", ["shop.veiw_product"])


def test_a_superusers_token_has_only_its_own_permissions(secret, admin_user):
    peer = Peer(mcp.create_token(admin_user, "Laptop", [permission(VIEW)], days=365), "2026-07-28")
    assert peer.names() == [GET, SEARCH]
    assert "error" in peer.send("tools/call", {"name": UPDATE}).json()


def test_a_token_loses_what_its_owner_loses(stateless, manager):
    assert (stateless.names(), mcp.grantable_permissions(manager)) == (
        [GET, SEARCH, UPDATE],
        [CHANGE, VIEW],
    )
    manager.user_permissions.remove(permission(CHANGE))
    assert (stateless.names(), mcp.grantable_permissions(manager)) == ([GET, SEARCH], [VIEW])


@pytest.mark.parametrize("flag", ["is_active", "is_staff"])
def test_a_token_ends_with_its_owners_post(stateless, flag):
    get_user_model().objects.update(**{flag: False})
    assert stateless.send().status_code == 401


def test_revoking_rejects_the_tokens_waiting_proposals(stateless, manager, admin_user, sencha):
    applied = stateless.call(UPDATE, id=sencha.pk, stock=1)["structuredContent"]["proposal"]
    tools.approve(applied, signed_in(manager))
    stateless.call(UPDATE, id=sencha.pk, price=13)
    propose(manager, sencha, stock=14)
    token = mcp.find_token(stateless.secret)
    under_way = tools.ToolContext(token=token)

    assert mcp.revoke_token(token, by=admin_user) == 1

    assert (token.is_valid, stateless.send().status_code) == (False, 401)
    assert tools.call(SEARCH, {}, under_way).status == "unknown_tool"
    assert sorted(AiProposal.objects.values_list("status", "decided_by")) == [
        ("applied", "manager"),
        ("pending", ""),
        ("rejected", "admin"),
    ]


def test_a_proposal_that_slipped_past_the_revocation_is_not_applied(stateless, manager, sencha):
    stateless.call(UPDATE, id=sencha.pk, price=13)
    AiToken.objects.update(revoked_at=timezone.now())
    decision = tools.approve(AiProposal.objects.get(), signed_in(manager))
    assert (decision.done, decision.proposal.status, price_of(sencha)) == (False, "rejected", 12)


def test_deleting_the_owner_ends_the_token_and_its_proposals(stateless, manager, sencha):
    stateless.call(UPDATE, id=sencha.pk, price=13)
    manager.delete()
    assert (stateless.send().status_code, AiToken.objects.count()) == (401, 0)
    assert AiProposal.objects.values_list("status", "proposed_by").get() == ("rejected", "")


def test_a_token_with_all_three_risks_is_flagged(secret, manager, shop_tool):
    mcp.create_token(manager, "Reader", [VIEW])
    shop_tool(mcp=True, risks=["private_data", "untrusted_content"])
    shop_tool(mcp=True, name="shop_mail", permission=CHANGE, risks=["external_communication"])
    assert [token.name for token in mcp.risky_tokens()] == ["Laptop"]
    mcp.revoke_token(mcp.find_token(secret))
    assert mcp.risky_tokens() == []


def test_the_lines_to_paste_hold_the_address_and_the_secret(rf):
    url = mcp.endpoint_url(rf.get("/admin/", secure=True))
    assert url == "https://testserver/ai/mcp/"
    words = shlex.split(mcp.client_command(url, "aigw_x", name="Tom's $HOP"))
    assert words[-4:] == ["Tom's $HOP", url, "--header", "Authorization: Bearer aigw_x"]
    server = json.loads(mcp.client_config(url, "aigw_x"))["mcpServers"]["shop"]
    assert (server["url"], server["headers"]) == (url, {"Authorization": "Bearer aigw_x"})


def test_each_client_gets_the_layout_of_its_own_file():
    def config(client):
        return json.loads(mcp.client_config("https://shop.test/", "aigw_x", client=client))

    server = {"url": "https://shop.test/", "headers": {"Authorization": "Bearer aigw_x"}}
    assert config("claude-code") == {"mcpServers": {"shop": {"type": "http", **server}}}
    assert config("cursor") == {"mcpServers": {"shop": server}}
    assert config("vscode") == {"servers": {"shop": {"type": "http", **server}}}
    with pytest.raises(ValueError, match="claude-code, cursor, vscode"):
        config("emacs")
