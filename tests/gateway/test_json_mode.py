"""Structured answers from a server that has JSON mode and takes no schema."""

import json
from dataclasses import dataclass

import pytest

from aigateway import AiProviderUnavailableError
from aigateway.models import AiUsageLog
from tests.calls import ask
from tests.loopback import Reply, chat_answer


@dataclass
class Tea:
    title: str


def refuse_schemas(provider, message):
    def default(request):
        if request.json.get("response_format", {}).get("type") == "json_schema":
            return Reply([json.dumps({"error": {"message": message}})], status=400)
        return Reply([json.dumps(chat_answer('{"title": "Sencha"}'))])

    provider.default = default


def formats(provider):
    return [request.json.get("response_format", {}).get("type") for request in provider.requests]


@pytest.mark.parametrize(
    "message",
    [
        "This response_format type is unavailable now",
        "'response_format' of type 'json_schema' is not supported with this model.",
    ],
)
def test_json_mode_is_learnt_from_one_refusal(provider, usage, message):
    refuse_schemas(provider, message)

    assert [ask(usage, output_schema=Tea).data for _ in range(2)] == [Tea("Sencha")] * 2
    ask(usage)

    assert formats(provider) == ["json_schema", "json_object", "json_object", None]
    assert "title" in provider.requests[1].json["messages"][0]["content"]
    assert [row.status for row in AiUsageLog.objects.all()] == ["succeeded"] * 3


@pytest.mark.parametrize("message", ["Bad temperature.", "Invalid schema for response_format."])
def test_another_refusal_is_not_sent_again(provider, usage, message):
    refuse_schemas(provider, message)

    with pytest.raises(AiProviderUnavailableError):
        ask(usage, output_schema=Tea)

    assert formats(provider) == ["json_schema"]
