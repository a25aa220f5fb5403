"""An OAuth client that can be made to send anything, with its owner's browser."""

import base64
import hashlib
from html import unescape
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from django.test import Client

from aigateway.services import writer
from tests.mcp.peers import Peer
from tests.tools.fixtures import CHANGE, VIEW, person

__all__ = ["assistant", "owner"]

CALLBACK = "https://assistant.test/callback"
CONSENT = "/admin/aigateway/aitoken/connect/"
RESOURCE = "http://testserver/ai/mcp"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:43]


def encoded(values):
    return urlencode({name: value for name, value in values.items() if value is not None})


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def text_of(response):
    return unescape(response.content.decode())


class Assistant:
    """A parameter given as None is left out."""

    def __init__(self, owner):
        self.http = Client(enforce_csrf_checks=True)
        self.browser = Client()
        self.browser.force_login(owner)
        self.client_id = self.register().json()["client_id"]

    def register(self, **metadata):
        metadata = {"client_name": "Tea Bot", "redirect_uris": [CALLBACK], **metadata}
        return self.http.post("/ai/oauth/register", metadata, content_type="application/json")

    def consent_url(self, **changes):
        usual = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": CALLBACK,
            "state": "a b&c",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": RESOURCE,
        }
        return f"{CONSENT}?{encoded(usual | changes)}"

    def ask(self, **changes):
        return self.browser.get(self.consent_url(**changes))

    def allow(self, form=None, **changes):
        form = {"permissions": [VIEW, CHANGE], "days": 30, **(form or {})}
        return self.browser.post(self.consent_url(**changes), form, follow=True)

    def code(self, form=None, **changes):
        return query_of(self.allow(form, **changes).context["back"])["code"]

    def post(self, endpoint, host="testserver", **values):
        body = encoded({"client_id": self.client_id, **values})
        kind = "application/x-www-form-urlencoded"
        return self.http.post(f"/ai/oauth/{endpoint}", body, kind, headers={"Host": host})

    def redeem(self, code, **changes):
        usual = {"code_verifier": VERIFIER, "redirect_uri": CALLBACK, "resource": RESOURCE}
        return self.post("token", grant_type="authorization_code", code=code, **usual | changes)

    def connect(self, form=None):
        return self.redeem(self.code(form)).json()

    def refresh(self, tokens, **changes):
        secret = tokens["refresh_token"]
        return self.post("token", grant_type="refresh_token", refresh_token=secret, **changes)


def peer_of(tokens):
    return Peer(tokens["access_token"], "2025-11-25")


def works(tokens):
    return peer_of(tokens).send().status_code == 200


@pytest.fixture
def owner(db, settings):
    settings.ROOT_URLCONF = "tests.mcp.oauth_urls"
    writer.set_mcp_enabled(True)
    return person("owner", VIEW, CHANGE, "aigateway.add_aitoken", password="sencha")


@pytest.fixture
def assistant(owner):
    return Assistant(owner)
