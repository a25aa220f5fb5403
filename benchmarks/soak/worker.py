"""A process that makes its part of the calls, and writes down how each one ended."""

import asyncio
import inspect
import logging
import multiprocessing
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from django.db import Error, connection, transaction

from aigateway import AiActor, AiError, AiExternalCost, AiProviderUnavailableError, AiRequest
from benchmarks.soak import endpoint, shop

CALLS_AT_ONCE = 8
# The ledger waits 30 s for a busy database. A lock of a few seconds must outlast it here.
RETRY_SECONDS = 1.5
# Likewise, a connection that rested for a minute would sit out much of a run.
TRIAL_SECONDS = 1

LEFT = "left"
NO_DATABASE = "no database"
UNLOGGED = "AiLedgerUnavailableError"
UNLOGGED_IN_API = "ledger_unavailable"
RESTING = "connection_failed"
# What a diary's line is about, when that is not a call.
POSTPONED = "postponed"
FORKED = "forked"

DIRECT = build_opener(ProxyHandler({}))
service_url = ""


@dataclass
class Orders:
    database: dict
    diary: str
    seed: int
    calls: int
    workers: int
    broken: bool
    provider_url: str
    parent: int
    keys: dict


def answered(response):
    return f"answered {len(response.text)}"


def complete(gateway, request):
    return answered(gateway.complete(request))


def stream(gateway, request):
    return answered(list(gateway.stream(request))[-1].response)


def close_stream(gateway, request):
    with gateway.stream(request) as events:
        next(events)
    return LEFT


def drop_stream(gateway, request):
    next(gateway.stream(request))
    return LEFT


def roll_back(gateway, request, before_rollback=None):
    ending = NO_DATABASE
    try:
        with transaction.atomic():
            try:
                ending = complete(gateway, request)
            except AiError as error:
                ending = name_of(error)
            if before_rollback:
                before_rollback()
            transaction.set_rollback(True)
    except Error:
        # The caller's own BEGIN or ROLLBACK failed. Django does this when a request ends.
        connection.close()
    return ending


def pay_outside(gateway, request):
    """A hold has no correlation id, so the service is told the id of its row."""
    from aigateway.services import costs

    most = shop.MOST_OUTSIDE
    with costs.authorize(request.usage_id, shop.SERVICE, "eu", most, actor=request.actor) as hold:
        name = f"call-{hold.log_id.hex}".encode()
        try:
            with DIRECT.open(f"{service_url}/search", name, shop.TIMEOUTS["DEADLINE"]) as reply:
                cost = reply.read().decode()
        except HTTPError as error:
            error.close()
            return "released"
        costs.record(AiExternalCost(request.usage_id, shop.SERVICE, "query", cost), hold)
    return "recorded"


def outside_cost(gateway, request):
    try:
        return pay_outside(gateway, request)
    except OSError:
        return "interrupted"


async def acomplete(gateway, request):
    return answered(await gateway.acomplete(request))


async def astream(gateway, request):
    return answered([event async for event in gateway.astream(request)][-1].response)


async def close_astream(gateway, request):
    async with gateway.astream(request) as events:
        await anext(events)
    return LEFT


async def cancel(gateway, request):
    with suppress(TimeoutError):
        patience = random.Random(request.correlation_id).uniform(0, 0.1)
        return await asyncio.wait_for(acomplete(gateway, request), patience)
    return LEFT


WAYS = {
    complete: 15,
    acomplete: 20,
    endpoint.api_chat: 5,
    endpoint.api_stream: 5,
    outside_cost: 4,
    stream: 12,
    astream: 17,
    roll_back: 12,
    close_stream: 3,
    drop_stream: 2,
    close_astream: 3,
    cancel: 2,
}


def name_of(error):
    return error.reason if isinstance(error, AiProviderUnavailableError) else type(error).__name__


def plan(orders, number):
    dice = random.Random(f"{orders.seed} {number}")
    name = f"call-{number}"
    (way,) = dice.choices(list(WAYS), WAYS.values())
    (usage,) = dice.choices(list(shop.USAGES), [float(u[1]) for u in shop.USAGES.values()])
    actor = AiActor("customer", str(dice.randrange(shop.PEOPLE)))
    text = f"{name} {'Which tea? ' * dice.randint(1, 40)}"
    return way, AiRequest(usage, text, correlation_id=name, actor=actor)


class Diary(logging.Handler):
    """One unbuffered write a line, so that a kill loses none."""

    def __init__(self, path):
        super().__init__()
        self.file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def note(self, *words):
        os.write(self.file, ("\t".join(words) + "\n").encode())

    def emit(self, record):
        if "could not be settled" in record.msg:
            self.note(str(record.args[0]), POSTPONED, "")


async def make_calls(orders, lane, begun, diary):
    from aigateway.services import gateway

    async def one_after_another():
        while (number := begun[lane] * orders.workers + lane) < orders.calls:
            begun[lane] += 1
            way, request = plan(orders, number)
            try:
                if inspect.iscoroutinefunction(way):
                    ending = await way(gateway, request)
                else:
                    ending = await asyncio.to_thread(way, gateway, request)
            except AiError as error:
                ending = name_of(error)
            except Exception as error:
                ending = f"crashed {error!r:.200}"
            diary.note(request.correlation_id, way.__name__, ending)
            if ending in (NO_DATABASE, UNLOGGED, UNLOGGED_IN_API, RESTING):
                # Or an outage would use up the calls.
                await asyncio.sleep(0.5)

    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(CALLS_AT_ONCE))
    await asyncio.gather(*(one_after_another() for _ in range(CALLS_AT_ONCE)))


def set_up(orders):
    """Returns the process's diary."""
    global service_url
    service_url = orders.provider_url
    endpoint.keys.update(orders.keys)
    shop.set_up(orders.database, shop.TIMEOUTS)
    shop.declare_usages()
    from aigateway.calls import rests
    from aigateway.ledger import database
    from benchmarks.soak import sabotage

    database.RETRY_SECONDS = RETRY_SECONDS
    rests.TRIAL_SECONDS = TRIAL_SECONDS
    if orders.broken:
        sabotage.break_ledger()
    diary = Diary(orders.diary)
    logging.getLogger("aigateway").addHandler(diary)
    return diary


def work(orders, lane, begun, calm):
    """`begun` counts each lane's calls, and outlives a kill. `calm` is set after the last fault."""
    diary = set_up(orders)
    asyncio.run(make_calls(orders, lane, begun, diary))
    while not calm.value and multiprocessing.parent_process().is_alive():
        time.sleep(0.05)
