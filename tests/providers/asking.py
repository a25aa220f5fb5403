"""Calls through the gateway to the loopback server, in the format of a given provider."""

import json

import pytest

from aigateway import AiProviderUnavailableError, AiRequest, AiToolDefinition, TextDelta
from aigateway.services import gateway
from tests.providers import bodies

STOCK = AiToolDefinition(
    "stock", "Counts tins.", {"type": "object", "properties": {"tea": {"type": "string"}}}
)


class Asker:
    def __init__(self, server, usage, provider):
        self.server = server
        self.usage = usage
        self.provider = provider
        self.deltas = []

    def request(self, messages="Which tea?", options=None, **fields):
        options = options and {self.provider: options}
        return AiRequest(self.usage, messages, provider_options=options, **fields)

    def complete(self, body, *, headers=None, **fields):
        text = body if isinstance(body, str) else json.dumps(body)
        self.server.sends(text, headers=headers or {})
        return gateway.complete(self.request(**fields))

    def stream(self, *chunks, headers=None, **fields):
        self.server.sends(*chunks, headers=headers or {})
        self.deltas = []
        for event in gateway.stream(self.request(**fields)):
            if isinstance(event, TextDelta):
                self.deltas.append(event.text)
        return event.response

    def sent(self, messages="Which tea?", **fields):
        """The body that the provider receives for a request."""
        text = '{"tea":"sencha","extra":null}' if "output_schema" in fields else "Green tea."
        self.complete(bodies.whole(self.provider, text), messages=messages, **fields)
        return self.server.requests[-1].json


def failure_of(call, *args, **kwargs):
    with pytest.raises(AiProviderUnavailableError) as failure:
        call(*args, **kwargs)
    return failure.value


def calls_of(response):
    return [(call.id, call.arguments) for call in response.tool_calls]
