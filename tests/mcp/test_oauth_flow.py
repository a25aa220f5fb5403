"""The whole flow: the official client, a real server, and a merchant in a real browser."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import httpx2
from django.utils import timezone
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.sync_api import expect

from aigateway import tools
from aigateway.models import AiToken
from tests.mcp.oauth_client import *  # noqa: F403
from tests.mcp.oauth_client import query_of
from tests.tools.fixtures import GET, SEARCH, UPDATE, price_of, signed_in

WAIT_SECONDS = 60


def strict_policy(get_response):
    def middleware(request):
        response = get_response(request)
        response["Content-Security-Policy"] = "default-src 'self'; form-action 'self'"
        return response

    return middleware


class OfficialClient:
    """It is its own token storage, and meets the browser through two queues."""

    def __init__(self, url, callback):
        self.url = url
        self.metadata = OAuthClientMetadata(client_name="Tea Bot", redirect_uris=[callback])
        self.tokens = None
        self.client_info = None
        self.to_open = Queue()
        self.reached = Queue()

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client_info

    async def set_client_info(self, client_info):
        self.client_info = client_info

    async def open_browser(self, url):
        self.to_open.put(url)

    async def wait_for_code(self):
        url = await asyncio.to_thread(self.reached.get, timeout=WAIT_SECONDS)
        return AuthorizationCodeResult(**query_of(url))

    async def propose(self, mode, **arguments):
        handlers = (self.open_browser, self.wait_for_code)
        auth = OAuthClientProvider(self.url, self.metadata, self, *handlers)
        async with (
            httpx2.AsyncClient(auth=auth, timeout=WAIT_SECONDS, trust_env=False) as http,
            Client(streamable_http_client(self.url, http_client=http), mode=mode) as client,
        ):
            assert [tool.name for tool in (await client.list_tools()).tools] == [
                GET,
                SEARCH,
                UPDATE,
            ]
            return (await client.call_tool(UPDATE, arguments)).structured_content["proposal"]


def test_a_merchant_connects_an_assistant(
    transactional_db, owner, sencha, settings, live_server, page
):
    settings.MIDDLEWARE = [f"{__name__}.strict_policy", *settings.MIDDLEWARE]
    # The same server under another name, so that the browser leaves the shop's origin.
    callback = live_server.url.replace("localhost", "127.0.0.1") + "/callback"
    client = OfficialClient(f"{live_server.url}/ai/mcp/", callback)

    with ThreadPoolExecutor(1) as pool:
        proposing = pool.submit(asyncio.run, client.propose("auto", id=sencha.pk, price=13))
        page.goto(client.to_open.get(timeout=WAIT_SECONDS))
        page.get_by_label("Username").fill("owner")
        page.get_by_label("Password").fill("sencha")
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("row", name="It calls itself")).to_contain_text("Tea Bot")
        expect(page.get_by_role("row", name="Access is sent to")).to_contain_text("127.0.0.1")
        page.get_by_label(SEARCH).check()
        page.get_by_label(UPDATE).check()
        page.get_by_role("button", name="Allow").click()
        page.wait_for_url(f"{callback}?*")
        client.reached.put(page.url)
        proposal = proposing.result()
        assert price_of(sencha) == 12

        # An hour later, the client refreshes its token with no help from anybody.
        first = client.tokens.access_token
        AiToken.objects.update(secret_expires_at=timezone.now())
        assert tools.approve(proposal, signed_in(owner)).done
        assert pool.submit(asyncio.run, client.propose("legacy", id=sencha.pk, price=14)).result()

    assert price_of(sencha) == 13
    assert client.tokens.access_token != first
    assert client.to_open.empty()
    assert AiToken.objects.get().name == "Tea Bot"
