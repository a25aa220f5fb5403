import json
from functools import partial

import httpx
import pytest
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from openai import OpenAI

from aigateway.openai import create_key
from aigateway.services import writer
from tests.loopback import Reply

CAPABILITIES = ["streaming", "tools", "structured_output", "vision", "documents"]
QUESTION = [{"role": "user", "content": "Which tea?"}]
SCHEMA = {"type": "object", "properties": {"tea": {"type": "string"}}, "required": ["tea"]}
STOCK = {"name": "stock", "description": "Counts tins.", "parameters": SCHEMA}
CHAT_TOOLS = [{"type": "function", "function": STOCK}]
RESPONSES_TOOLS = [{"type": "function", **STOCK}]


@pytest.fixture
def usage(declare):
    return declare(capabilities=CAPABILITIES)


@pytest.fixture
def route(route):
    return partial(route, capabilities=CAPABILITIES)


@pytest.fixture
def secret(db, usage):
    return create_key(usage, "Storefront")


@pytest.fixture
def sdk_for():
    """The official client, through the whole site but with no socket."""
    # As in Django's test client: the test's connection must outlive a request.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)

    def sdk_for(secret):
        http = httpx.Client(transport=httpx.WSGITransport(get_wsgi_application()), trust_env=False)
        url = "http://testserver/ai/v1"
        return OpenAI(base_url=url, api_key=secret, http_client=http, max_retries=0)

    yield sdk_for
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def sdk(sdk_for, secret):
    return sdk_for(secret)


@pytest.fixture
def post(client, secret):
    def post(path="chat/completions", headers=None, **body):
        usual = {"messages": QUESTION} if path == "chat/completions" else {"input": "Which tea?"}
        headers = {"Authorization": f"Bearer {secret}", **(headers or {})}
        return client.post(f"/ai/v1/{path}", usual | body, "application/json", headers=headers)

    return post


@pytest.fixture
def search(declare, route, server):
    """A usage for embeddings. Each text's vector is its length, and 0.5."""
    usage = declare("shop.search", capabilities=["embeddings"])
    connection = route(tier="advanced").connection
    model = writer.save_model(
        provider="openai_compatible",
        connection=connection,
        name="vectors",
        input_price="1",
        capabilities=["embeddings"],
    )
    writer.save_usage_setting(usage, connection=connection, model=model)
    usual = server.default

    def default(request):
        if not request.path.endswith("/embeddings"):
            return usual(request)
        texts = enumerate(request.json["input"])
        data = [{"index": index, "embedding": [len(text), 0.5]} for index, text in texts]
        return Reply([json.dumps({"data": data, "usage": {"prompt_tokens": 4}})])

    server.default = default
    return usage
