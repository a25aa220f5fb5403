"""Errors have OpenAI's shape, name their cause, and are retried only when that can help."""

import time

import openai
import pytest
import time_machine

from aigateway.models import AiUsageLog
from aigateway.openai import create_key
from aigateway.services import writer
from tests.openai_api.conftest import CHAT_TOOLS, QUESTION


def told(response):
    error = response.json()["error"]
    assert list(error) == ["message", "type", "param", "code"]
    return response.status_code, error["code"], response["X-Should-Retry"]


def user(*parts):
    return [{"role": "user", "content": list(parts)}]


def image(url):
    return user({"type": "image_url", "image_url": {"url": url}})


CHAT = [
    ({"n": 2}, "n"),
    ({"store": True}, "store"),
    ({"logprobs": True}, "logprobs"),
    ({"modalities": ["text", "audio"]}, "modalities"),
    ({"web_search_options": {}}, "web_search_options"),
    ({"max_token": 5}, "max_token"),
    ({"max_tokens": 0}, "max_tokens"),
    ({"temperature": "warm"}, "temperature"),
    ({"stream": "yes"}, "stream"),
    ({"messages": None}, "messages"),
    ({"messages": []}, "messages"),
    ({"messages": ["Tea?"]}, "messages[0]"),
    ({"messages": [{"role": "chef", "content": "Tea?"}]}, "messages[0].role"),
    ({"messages": [{"role": "user", "content": " "}]}, "messages[0].content"),
    ({"messages": image("https://shop.example/a.png")}, "messages[0].content[0].image_url.url"),
    ({"messages": image("data:image/png;base64,VGVh")}, "messages[0].content[0]"),
    ({"messages": user({"type": "input_audio"})}, "messages[0].content[0]"),
    ({"tools": [{"type": "custom"}]}, "tools[0].type"),
    ({"tools": CHAT_TOOLS * 257}, "tools"),
    ({"tool_choice": "required"}, "tool_choice"),
    ({"response_format": {"type": "json_schema"}}, "response_format.json_schema.schema"),
]
RESPONSES = [
    ({"previous_response_id": "resp_1"}, "previous_response_id"),
    ({"store": True}, "store"),
    ({"background": True}, "background"),
    ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
    ({"input": [{"type": "item_reference", "id": "msg_1"}]}, "input[0]"),
    ({"input": user({"type": "input_file", "file_id": "f"})}, "input[0].content[0].file_id"),
    ({"reasoning": {"effort": "some"}}, "reasoning.effort"),
]
EMBEDDINGS = [({"input": [[1, 2]]}, "input"), ({"input": [""]}, "input")]


def test_what_cannot_be_honoured_is_a_400_that_names_it(post, provider):
    paths = {"chat/completions": CHAT, "responses": RESPONSES, "embeddings": EMBEDDINGS}
    for path, cases in paths.items():
        for body, param in cases:
            response = post(path, **body)
            error = response.json()["error"]
            assert (response.status_code, error["param"]) == (400, param)
            assert param in error["message"]
    assert provider.requests == []


def test_a_tool_result_without_its_call_is_explained_in_the_callers_terms(post, provider):
    response = post(messages=[{"role": "tool", "tool_call_id": "call_1", "content": "3"}])
    message = response.json()["error"]["message"]
    assert response.status_code == 400
    assert "the assistant message that made the call" in message
    assert "AiMessage" not in message


def test_hints_nulls_and_harmless_values_change_nothing(post, provider):
    post()
    post(n=1, store=False, logprobs=False, seed=1, top_p=0.5, metadata={"a": "b"}, tools=None)

    plain, hinted = provider.requests
    assert plain.body == hinted.body


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"[]", 400), (b"\xff", 400), (b"[" * 50_000, 400), (b"[]," * 400_000, 413)],
    ids=["cut", "array", "binary", "deep", "many"],
)
def test_a_body_that_cannot_be_read_is_refused(client, secret, body, status):
    headers = {"Authorization": f"Bearer {secret}"}
    response = client.post("/ai/v1/responses", body, "application/json", headers=headers)
    assert told(response)[0] == status


def test_another_path_or_method_is_refused_in_json(post):
    assert told(post("images/generations"))[0] == 404
    assert (told(post("models"))[0], post("models")["Allow"]) == (405, "GET")


@pytest.mark.parametrize("stream", [False, True])
def test_a_spent_budget_is_a_429_that_the_sdk_does_not_retry(sdk, provider, usage, stream):
    writer.save_usage_setting(usage, monthly_budget="0.000001")
    retrying = sdk.with_options(max_retries=2)

    with pytest.raises(openai.RateLimitError) as refusal:
        retrying.chat.completions.create(model="m", messages=QUESTION, stream=stream)

    assert refusal.value.code == refusal.value.type == "insufficient_quota"
    assert (AiUsageLog.objects.get().count, provider.requests) == (1, [])


def test_each_named_person_has_their_own_limit(post, provider, usage):
    writer.save_usage_setting(usage, requests_per_minute=1)
    with time_machine.travel(time.time(), tick=False):
        assert [post(user="ada").status_code, post(user="bob").status_code] == [200, 200]
        refused = post("responses", safety_identifier=" ada ")
        assert [post().status_code, post().status_code] == [200, 429]

    assert told(refused) == (429, "rate_limit_exceeded", "true")
    assert 0 < int(refused["Retry-After"]) <= 60
    assert "ada" not in set(AiUsageLog.objects.values_list("actor_hash", flat=True))


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (400, (400, "request_refused", "false")),
        (401, (502, "key_rejected", "false")),
        (429, (429, "rate_limit_exceeded", "true")),
        (503, (503, "server_error", "true")),
        (504, (504, "timeout", "false")),
    ],
)
def test_a_providers_failure_is_retried_only_if_that_can_help(post, provider, status, expected):
    provider.fails(status, {"message": "Its own words."}, retry_after="30")

    response = post()

    assert told(response) == expected
    assert b"own words" not in response.content


def test_the_usages_own_rules_apply(post, provider, usage, declare):
    plain = create_key(declare("shop.plain", capabilities=[], max_input_characters=5), "Plain")
    headers = {"Authorization": f"Bearer {plain}"}

    assert told(post(headers=headers)) == (400, "context_length_exceeded", "false")
    assert told(post(headers=headers, stream=True)) == (400, "capability_not_declared", "false")
    writer.set_enabled(False)
    assert told(post()) == (403, "usage_inactive", "false")
