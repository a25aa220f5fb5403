"""A client that can be made to send anything, and that checks each result with the SDK's types."""

import json

from django.test import Client
from mcp_types.methods import validate_server_result

URL = "/ai/mcp/"
META = "io.modelcontextprotocol/"


class Peer:
    def __init__(self, secret, version):
        self.secret = secret
        self.version = version
        self.is_stateless = version >= "2026"
        self.client = Client(enforce_csrf_checks=True)

    def post(self, body, headers=None, url=URL, content_type="application/json"):
        """A header given as None is left out."""
        usual = {"Authorization": f"Bearer {self.secret}", "MCP-Protocol-Version": self.version}
        headers = {k: v for k, v in {**usual, **(headers or {})}.items() if v is not None}
        body = body if isinstance(body, bytes) else json.dumps(body)
        return self.client.post(url, body, content_type=content_type, headers=headers)

    def send(self, method="tools/list", params=None, headers=None, **options):
        params = params or {}
        routing = {}
        if self.is_stateless:
            meta = {META + "protocolVersion": self.version, META + "clientCapabilities": {}}
            params = {"_meta": meta, **params}
            routing = {"Mcp-Method": method, "Mcp-Name": params.get("name")}
        message = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
        return self.post(message, {**routing, **(headers or {})}, **options)

    def result(self, method, **params):
        response = self.send(method, params)
        assert (response.status_code, response.json()["id"]) == (200, 7)
        validate_server_result(method, self.version, response.json()["result"])
        return response.json()["result"]

    def call(self, name, **arguments):
        return self.result("tools/call", name=name, arguments=arguments)

    def names(self):
        return [tool["name"] for tool in self.result("tools/list")["tools"]]


def error_of(response):
    return response.status_code, response.json()["error"]["code"]
