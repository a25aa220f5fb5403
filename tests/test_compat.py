"""Each of these fails when another package changes a private name that we rely on."""

import asyncio

import httpcore
import httpx
import pytest
from asgiref.sync import async_to_sync
from django.db import connection, transaction

from aigateway import compat


def test_a_test_cases_transaction_is_told_from_the_shops_own(db):
    with transaction.atomic():
        *test_cases, own = connection.atomic_blocks
        assert compat.opened_by_test_case(test_cases[0])
        assert not compat.opened_by_test_case(own)


def test_a_coroutine_knows_whether_sync_code_waits_for_it():
    async def ask():
        return compat.called_through_async_to_sync()

    assert async_to_sync(ask)()
    assert not asyncio.run(ask())


@pytest.mark.parametrize("through_proxy", [False, True])
def test_an_httpx_transport_dials_through_the_backend_that_it_is_given(server, through_proxy):
    transport = httpx.HTTPTransport(verify=False, proxy=server.url if through_proxy else None)
    compat.set_network_backend(transport, httpcore.MockBackend([b"HTTP/1.1 418 Tea\r\n\r\n"]))

    assert transport.handle_request(httpx.Request("GET", server.url)).status_code == 418
