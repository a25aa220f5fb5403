"""What the shop's people do, in the same way before and after the upgrade."""

from django.contrib.auth.models import User
from django.test import Client, RequestFactory

from tests.upgrade.models import Tea


def owner_request():
    request = RequestFactory().post("/")
    request.user = User.objects.get()
    browser = Client()
    browser.force_login(request.user)
    request.session = browser.session
    return request


def chat(visitor, message):
    response = visitor.post("/chat/", {"message": message})
    assert "tea." in b"".join(response.streaming_content).decode()


def propose_price(secret, name, price):
    """As an outside assistant does, over MCP."""
    arguments = {"id": Tea.objects.get(name=name).pk, "price": price}
    params = {"name": "upgrade_update_tea", "arguments": arguments}
    response = Client().post(
        "/ai/mcp/",
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        content_type="application/json",
        headers={"Authorization": f"Bearer {secret}", "MCP-Protocol-Version": "2025-11-25"},
    )
    assert not response.json()["result"].get("isError"), response.json()
