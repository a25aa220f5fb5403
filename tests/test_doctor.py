"""`ai_doctor`, and the same checks from a connection's page."""

import base64
import io
import json
import re
from decimal import Decimal

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command
from django.urls import reverse
from pypdf import PdfReader

from aigateway.models import AiConnection, AiUsageLog
from aigateway.services import writer
from tests.conftest import ALL_CAPABILITIES, API_KEY
from tests.loopback import Reply, chat_answer

TOOL_CALL = {"id": "a", "type": "function", "function": {"name": "count_stock", "arguments": "{}"}}


@pytest.fixture
def able(route, server):
    """A model that has every capability, and really reads the PDF."""
    route(capabilities=[*ALL_CAPABILITIES, "documents"])
    usual = server.default

    def default(request):
        body = request.json
        if body.get("stream"):
            return usual(request)
        if "input" in body:
            answer = {"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 2}}
        elif "tools" in body:
            answer = chat_answer("", finish="tool_calls", tool_calls=[TOOL_CALL])
        elif found := re.search(rb'application/pdf;base64,([^"]+)', request.body):
            pages = PdfReader(io.BytesIO(base64.b64decode(found[1]))).pages
            answer = chat_answer(pages[0].extract_text())
        else:
            answer = chat_answer('{"name": "Earl Grey"}' if "response_format" in body else "Blue.")
        return Reply([json.dumps(answer)])

    server.default = default
    return server


def doctor(*arguments, fails=False):
    output = io.StringIO()
    try:
        call_command("ai_doctor", "--no-input", *arguments, stdout=output)
    except CommandError:
        assert fails
    else:
        assert not fails
    return output.getvalue()


def test_each_capability_of_each_model_in_use_gets_one_logged_call(able, declare):
    connection = AiConnection.objects.get()
    prices = {"provider": connection.provider, "input_price": "1", "output_price": "0"}
    vectors = writer.save_model(name="vectors", capabilities=["embeddings"], **prices)
    writer.save_model(name="unused", **prices)
    search = declare("shop.search", capabilities=["embeddings"])
    writer.save_usage_setting(search.id, connection=connection, model=vectors)
    announced = doctor("--dry-run")
    assert not able.requests

    output = doctor()

    rows = AiUsageLog.objects.all()
    assert (output.count("Works"), len(able.requests)) == (7, 7)
    assert {(row.usage_id, row.status) for row in rows} == {("core.doctor", "succeeded")}
    most = Decimal(re.match(r"These checks will cost (\S+) USD at most", announced)[1])
    assert most == sum(row.hold for row in rows) < Decimal("0.03")


def test_a_refusal_is_shown_with_the_providers_words_and_a_remedy(able):
    answer = able.default

    def default(request):
        if b"image_url" in request.body:
            error = {"error": {"message": f"No images \x1b[2J for {API_KEY}"}}
            return Reply([json.dumps(error)], status=400)
        return Reply([json.dumps(chat_answer())]) if b"pdf" in request.body else answer(request)

    able.default = default
    output = doctor(fails=True)

    assert re.search(r"Images +Fails \[1\]\n.*PDF documents +Unsure \[2\]", output)
    assert re.search(r"\[1\] .*Check the model's capabilities.*said: “No images", output)
    assert API_KEY not in output
    assert "\x1b" not in output


def test_a_wrong_key_is_tried_once_and_no_fallback_hides_it(route, server):
    spare = route(tier="standard", capabilities=[])
    own = route()
    writer.assign_tier(
        "fast",
        own.connection,
        own.model,
        fallback_connection=spare.connection,
        fallback_model=spare.model,
    )
    server.fails(401)

    output = doctor("--connection", f" {own.connection.code.upper()}", fails=True)

    assert (len(server.requests), output.count("Not tried")) == (1, 4)
    assert "did not accept the key" in output


def test_the_shops_rules_apply(route, server):
    with pytest.raises(CommandError, match="No model is in use"):
        call_command("ai_doctor")
    route(jurisdiction="outside_eu")
    with pytest.raises(CommandError, match="The codes are: loopback-0"):
        call_command("ai_doctor", connection="other")
    writer.save_shop_settings(european_union_only=True)

    assert "EU only" in doctor(fails=True)
    assert not server.requests


def test_the_connections_page_says_the_cost_and_then_checks_once(able, admin_client):
    connection = AiConnection.objects.get()
    url = reverse("admin:aigateway_aiconnection_doctor", args=[connection.pk])
    change = admin_client.get(reverse("admin:aigateway_aiconnection_change", args=[connection.pk]))
    page = admin_client.get(url)
    assert url in change.text
    assert "USD at most" in page.text
    assert "have changed" in admin_client.post(url, {"quote": "0.01 USD"}).text
    assert not able.requests

    form = {"quote": page.context["quote"], "csrfmiddlewaretoken": "same"}
    assert admin_client.post(url, form).text.count(">Works<") == 6
    assert admin_client.post(url, form).status_code == 302

    assert list(AiUsageLog.objects.values_list("actor_type", flat=True)) == ["admin"] * 6
    for name in ("aigateway_aiusagelog_changelist", "aigateway_aidailytotal_changelist"):
        assert "core.doctor" in admin_client.get(reverse(f"admin:{name}")).text


def test_only_who_may_change_a_connection_may_spend_on_it(able, client, django_user_model):
    viewer = django_user_model.objects.create_user("viewer", is_staff=True)
    viewer.user_permissions.add(Permission.objects.get(codename="view_aiconnection"))
    client.force_login(viewer)
    url = reverse("admin:aigateway_aiconnection_doctor", args=[AiConnection.objects.get().pk])

    assert (client.get(url).status_code, client.post(url).status_code) == (403, 403)
