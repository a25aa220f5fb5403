"""Each of these fails when another package changes a private name that we rely on."""

import asyncio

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
