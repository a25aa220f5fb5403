"""A connection's extra headers are sent with its requests, and kept as a key is."""

import pytest

from aigateway import AiRequest, InvalidAiArgumentError
from aigateway.api.connections import ConnectionSerializer
from aigateway.models import AiConnection
from aigateway.operations.transfer import exporting
from aigateway.services import gateway, probes, writer
from aigateway.tools.console.masking import known_secrets
from tests.providers.asking import failure_of

TOKEN = "open-sesame"
HEADERS = f" X-Proxy-Token :  {TOKEN} \r\n\r\nX-Title: Tea: the shop\n"


@pytest.fixture
def connection(provider):
    return writer.save_connection(AiConnection.objects.get(), details={"extra_headers": HEADERS})


def test_they_go_with_calls_and_tests_until_they_are_forgotten(connection, server, usage, call):
    call(AiRequest(usage, "Which tea?"))
    probes.test_connection(connection)
    writer.save_connection(connection, details={"extra_headers": None})
    call(AiRequest(usage, "Which tea?"))
    assert [each.headers.get("x-proxy-token") for each in server.requests] == [TOKEN, TOKEN, None]
    assert server.requests[0].headers["x-title"] == "Tea: the shop"


def test_they_are_never_shown(connection, server, usage):
    server.sends_json({"error": {"message": f"Bad token {TOKEN}."}}, status=400)
    failure = failure_of(gateway.complete, AiRequest(usage, "Which tea?"))
    assert failure.provider_message == "Bad token [key]."
    shown = [vars(connection), exporting.document(), ConnectionSerializer(connection).data]
    assert TOKEN not in str(shown)
    assert TOKEN in list(known_secrets())


def test_they_do_not_follow_the_connection_to_another_address(connection, server):
    with pytest.raises(InvalidAiArgumentError, match="never sent to a new server") as refusal:
        writer.save_connection(
            connection, base_url=f"{server.url}/other", api_key="new", jurisdiction="eu"
        )
    assert refusal.value.field == "details.extra_headers"


@pytest.mark.parametrize(
    "text", [TOKEN, f"A b: {TOKEN}", "A: thé", "A:", "A: 1\na: 2", "HOST: a", "Content-Length: 1"]
)
def test_what_cannot_be_sent_is_refused_without_being_quoted(connection, text):
    with pytest.raises(InvalidAiArgumentError) as refusal:
        writer.save_connection(connection, details={"extra_headers": text})
    assert refusal.value.field == "details.extra_headers"
    assert TOKEN not in str(refusal.value)
