"""Requests generated from the schema. Set API_FUZZ_EXAMPLES and API_FUZZ_SEED for a longer run."""

import os
from collections import Counter

import httpx
import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from aigateway.api.urls import ROUTES
from aigateway.models import AiAlert, AiModel, AiUsageLog
from aigateway.providers import http
from aigateway.services import writer
from tests.api.client import KEY, ROOT
from tests.calls import ask, attempt
from tests.loopback import chat_answer

EXAMPLES = int(os.environ.get("API_FUZZ_EXAMPLES", 4))
SEED = int(os.environ.get("API_FUZZ_SEED", 0))
CSRF = "a" * 32
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(autouse=True)
def _no_request_leaves():
    """Generated connections hold generated addresses, so every provider call is answered here."""

    def answer(request):
        return httpx.Response(200, json=chat_answer() if request.body else {"data": [{"id": "a"}]})

    with http.intercept(answer):
        yield


@pytest.fixture
def schema(api):
    schema = schemathesis.openapi.from_dict(api.get("schema/"))
    schema.app = WSGIHandler()
    schema.config.generation.update(with_security_parameters=False)
    # As the test client does, keep the test's database connection open between requests.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield schema
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def ids(connection, model, declare):
    """Fills every list, and gives the ids that exist under each path."""
    spare = writer.save_model(connection=connection, name="spare", input_price=0, output_price=0)
    unused = writer.save_connection(code="unused", title="Unused", provider="openai", api_key=KEY)
    shipped = AiModel.objects.filter(origin="shipped").values_list("pk", flat=True)[:1]
    usage = declare(capabilities=[], transparency="generative", max_input_characters=20)
    writer.assign_tier("fast", connection, model, fallback_model=spare)
    writer.save_usage_setting(usage, store_prompts=True, guardrails={"personal_data": "annotate"})
    writer.set_exchange_rate("EUR", "1.1")
    ask(usage)
    attempt(usage, "Longer than twenty characters.")
    AiAlert.objects.create(kind="cap_spent", spent=1, limit=1, currency="USD")
    return {
        "connections": [connection.pk, unused.pk],
        "models": [model.pk, spare.pk, *shipped],
        "tiers": ["fast", "standard"],
        "usage-settings": [usage.id, "shop.assistant"],
        "log": [str(id) for id in AiUsageLog.objects.values_list("id", flat=True)],
    }


def test_the_schema_is_valid_and_describes_every_path(api):
    document = api.get("schema/")

    validate_schema(document)
    assert document["servers"] == [{"url": ROOT.rstrip("/")}]
    assert len(document["paths"]) == len(ROUTES) - 1
    schemas = document["components"]["schemas"]
    assert "api_key" in schemas["ConnectionChange"]["properties"]
    assert "api_key" not in schemas["Connection"]["properties"]
    assert "usage_id" not in schemas["UsageSettingChange"]["properties"]


def test_the_schema_names_the_hosts_authentication(api, settings):
    classes = ["rest_framework.authentication.BasicAuthentication"]
    settings.REST_FRAMEWORK = {"DEFAULT_AUTHENTICATION_CLASSES": classes}

    security = api.get("schema/")["paths"]["/log/"]["get"]["security"]

    assert security == [{"cookieAuth": []}, {"basicAuth": []}]


@pytest.mark.parametrize("mode", GenerationMode)
def test_generated_requests_get_the_answers_that_the_schema_describes(api, schema, ids, mode):
    cookies = {"sessionid": api.client.cookies["sessionid"].value, "csrftoken": CSRF}
    statuses = Counter()

    def fuzz(operation):
        known = st.sampled_from(ids.get(operation.path.split("/")[1], [None]))

        @seed(SEED)
        @settings(
            max_examples=EXAMPLES,
            derandomize=False,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode), known, st.integers(0, 9))
        def send(case, id, die):
            # A generated id seldom exists, and a 404 reaches little of the code.
            if case.path_parameters and die < 9:
                case.path_parameters = {"id": id}
            with transaction.atomic():
                response = case.call(cookies=cookies, headers={"X-CSRFToken": CSRF})
                transaction.set_rollback(True)
            case.validate_response(response, checks=CHECKS)
            assert KEY not in response.text
            statuses[response.status_code] += 1

        send()

    for result in schema.get_all_operations():
        operation = result.ok()
        if mode.is_positive or operation.query or operation.body:
            fuzz(operation)

    assert 403 not in statuses
    assert statuses[200 if mode.is_positive else 422] > 20
