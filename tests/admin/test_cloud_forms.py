"""The connection and model forms, for providers that need more than a key."""

import re

from django.urls import reverse

from aigateway.calls import keys
from aigateway.models import AiConnection, AiModel
from aigateway.services import writer


def test_a_model_that_leaves_the_union_says_so_on_a_european_connection(admin_client):
    writer.save_connection(
        code="aws", title="AWS", provider="bedrock", api_key="key", details={"region": "eu-west-3"}
    )
    page = admin_client.get(reverse("admin:aigateway_aitierassignment_changelist")).text
    labels = set(re.findall(r">(\w+)\.anthropic\.claude-sonnet-4-6([^<]*)</option>", page))
    outside = {area: "Outside the European Union" in rest for area, rest in labels}
    assert outside == {"eu": False, "global": True, "us": True}


def test_a_merchant_connects_azure_and_names_a_deployment(page, live_server, admin_client, server):
    cookie = admin_client.cookies["sessionid"]
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
    page.goto(live_server.url + reverse("admin:aigateway_aiconnection_add"))
    region = page.locator("[name=detail-bedrock-region]")
    kind = page.locator("[name=detail-azure-deployment_type]")
    address = page.locator("[name=base_url]")

    page.select_option("[name=provider]", "bedrock")
    assert [each.is_visible() for each in (region, kind, address)] == [True, False, False]
    assert page.get_by_text("In Bedrock's console").is_visible()

    page.select_option("[name=provider]", "azure")
    assert [each.is_visible() for each in (region, kind, address)] == [False, True, True]
    assert page.get_by_text("Paste the resource's endpoint").is_visible()
    kind.select_option("eu")
    page.fill("[name=api_key]", "made-up-key")
    page.locator("summary", has_text="Advanced").click()
    page.get_by_label("Extra headers").fill("X-Token: open-sesame")
    # Should saving ever test the connection, it reaches only the test's own server.
    address.fill(server.url.replace("/v1", "/openai/responses?api-version=2025-04-01-preview"))
    page.check("[name=allow_private_network]")
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_selector(".messagelist")
    row = AiConnection.objects.get()
    assert row.base_url.endswith("/openai/v1")
    assert keys.endpoint_for(row).headers["x-token"].reveal() == "open-sesame"
    assert "open-sesame" not in page.content()

    page.goto(live_server.url + reverse("admin:aigateway_aimodel_add"))
    page.fill("[name=name]", "main")
    page.select_option("[name=connection]", str(row.pk))
    page.select_option("[name=base_model]", "gpt-6-luna")
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_selector(".messagelist")
    deployment = AiModel.objects.get(name="main")
    assert (deployment.origin, bool(deployment.prices())) == ("shipped", True)
