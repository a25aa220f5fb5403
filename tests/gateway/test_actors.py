from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from asgiref.sync import async_to_sync
from django.test import Client

from aigateway import (
    AiActor,
    AiRateLimitExceededError,
    AiUsageViolationError,
)
from aigateway.models import AiAlert, AiCounter, AiDailyTotal, AiUsageLog
from aigateway.services import writer
from tests.calls import ask, attempt, only_row

pytestmark = pytest.mark.urls("tests.gateway.views")

LIMITED = "AiRateLimitExceededError"
# These stand in request headers only: nothing connects to them.
HOME = "81.2.69.142"
OFFICE = "81.2.69.160"


@pytest.fixture(autouse=True)
def clock():
    with time_machine.travel(datetime(2026, 3, 10, 12, 0, 15, tzinfo=UTC), tick=False) as clock:
        yield clock


@pytest.fixture
def chat(provider, declare):
    usage = declare("shop.chat", audience="public")
    writer.save_usage_setting(usage, monthly_budget="10", requests_per_minute=2)
    return usage


def visit(client=None, **meta):
    return (client or Client()).get("/plain/shop.chat", **meta).content.decode()


def test_the_actor_is_the_administrator_the_customer_or_the_visitor(
    provider, usage, admin_client, django_user_model
):
    customer = Client()
    customer.force_login(django_user_model.objects.create_user("ada"))
    for client, kind in [(admin_client, "admin"), (customer, "customer"), (Client(), "visitor")]:
        client.get("/plain/shop.writer")
        assert len(only_row(actor_type=kind).actor_hash) == 32
    ask(usage)
    assert only_row(actor_type="system")


@pytest.mark.parametrize("audience", ["public", "customer"])
def test_a_shop_front_usage_is_for_the_customer_or_else_a_visitor(
    provider, declare, admin_client, django_user_model, audience
):
    writer.save_usage_setting(declare(audience=audience), monthly_budget="1")
    customer = Client()
    customer.force_login(django_user_model.objects.create_user("ada"))
    for client in (customer, admin_client, Client()):
        client.get("/plain/shop.writer")
    actors = AiUsageLog.objects.values_list("actor_type", flat=True)
    assert sorted(actors) == ["customer", "visitor", "visitor"]


def test_an_administrator_is_never_the_actor_of_a_public_usage(chat):
    with pytest.raises(AiUsageViolationError):
        ask(chat, actor=AiActor.admin(1))


def test_a_streaming_view_keeps_its_actor(provider, usage, admin_client):
    assert b"".join(admin_client.get("/streaming/shop.writer").streaming_content) == b"ok"
    assert only_row().actor_type == "admin"


def test_async_views_keep_their_actor(provider, usage, async_client, admin_user):
    async def browse():
        await async_client.aforce_login(admin_user)
        await async_client.get("/awaiting/shop.writer")
        response = await async_client.get("/async_streaming/shop.writer")
        return [chunk async for chunk in response.streaming_content]

    assert async_to_sync(browse)() == [b"Green tea."]
    assert [row.actor_type for row in AiUsageLog.objects.all()] == ["admin", "admin"]


def test_actors_are_stored_as_keyed_hashes(chat, settings):
    visit(REMOTE_ADDR=HOME)
    settings.SECRET_KEY_FALLBACKS = [settings.SECRET_KEY]
    settings.SECRET_KEY = "another-secret"
    visit(REMOTE_ADDR=HOME)
    assert len({row.actor_hash for row in AiUsageLog.objects.all()}) == 2
    assert HOME not in str([*AiUsageLog.objects.values(), *AiCounter.objects.values()])


def test_each_actor_has_a_rate_and_is_told_when_to_come_back(chat, provider, clock):
    ada = AiActor.customer(1)
    bob = AiActor.customer(2)
    assert [attempt(chat, actor=actor) for actor in (ada, ada, bob)] == ["ok"] * 3
    with pytest.raises(AiRateLimitExceededError) as raised:
        ask(chat, actor=ada)
    row = only_row(pk=raised.value.log_id)
    assert (row.status, row.reason, row.cost) == ("rejected", "rate_limit", 0)
    assert (raised.value.retry_after, len(provider.requests)) == (45, 3)
    clock.shift(timedelta(seconds=45))
    assert attempt(chat, actor=ada) == "ok"


def test_the_daily_rate_lasts_until_the_shops_midnight(chat):
    writer.save_usage_setting(chat, requests_per_day=1)
    ask(chat)
    with pytest.raises(AiRateLimitExceededError) as raised:
        ask(chat)
    assert raised.value.retry_after == 11 * 3600 - 15


def test_only_usages_that_face_the_public_have_a_rate_by_default(provider, declare):
    customers = declare("shop.help", audience="customer")
    jobs = declare()
    assert [attempt(customers) for _ in range(11)] == ["ok"] * 10 + [LIMITED]
    assert [attempt(jobs) for _ in range(11)] == ["ok"] * 11


def test_dropping_cookies_gains_nothing(chat):
    def with_new_session():
        client = Client()
        client.get("/remember")
        return visit(client, REMOTE_ADDR=HOME)

    assert [with_new_session() for _ in range(4)] == ["ok", "ok", LIMITED, LIMITED]
    assert only_row(status="rejected").count == 2
    assert visit(REMOTE_ADDR=OFFICE) == "ok"


def test_changing_address_gains_nothing_with_a_session(chat, client):
    client.get("/remember")
    seen = [visit(client, REMOTE_ADDR=f"81.2.69.{n}") for n in range(3)]
    assert seen == ["ok", "ok", LIMITED]


def test_an_ipv6_visitor_is_counted_by_network(chat):
    seen = [visit(REMOTE_ADDR=f"2a02:8400:1:2::{n}") for n in range(3)]
    assert seen == ["ok", "ok", LIMITED]
    assert visit(REMOTE_ADDR="2a02:8400:1:3::1") == "ok"


def test_a_forged_forwarded_header_gains_nothing(chat, configure):
    seen = [visit(REMOTE_ADDR=HOME, HTTP_X_FORWARDED_FOR=f"81.2.70.{n}") for n in range(3)]
    assert seen == ["ok", "ok", LIMITED]

    configure(TRUSTED_PROXIES=1)
    seen = [visit(HTTP_X_FORWARDED_FOR=f"81.2.70.{n}, {OFFICE}:{n + 4000}") for n in range(3)]
    assert seen == ["ok", "ok", LIMITED]
    assert visit(HTTP_X_FORWARDED_FOR="81.2.69.1") == "ok"


@pytest.mark.parametrize("peer", ["127.0.0.1", "10.0.0.2", ""])
def test_behind_a_private_proxy_the_last_public_address_counts(chat, peer):
    def through_proxy(header):
        return visit(REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=header)

    seen = [through_proxy(f"81.2.70.{n}, {HOME}, 192.168.0.{n}") for n in range(3)]
    assert seen == ["ok", "ok", LIMITED]
    assert through_proxy(OFFICE) == "ok"


def test_visitors_without_an_address_share_one_limit_whatever_their_cookies(chat):
    with_session = Client()
    with_session.get("/remember")
    assert [visit(), visit(with_session), visit()] == ["ok", "ok", LIMITED]
    assert visit(REMOTE_ADDR=HOME) == "ok"


def test_without_a_proxy_a_private_address_is_the_visitors(chat, configure):
    configure(TRUSTED_PROXIES=0)
    assert [visit(REMOTE_ADDR="10.0.0.2") for _ in range(3)] == ["ok", "ok", LIMITED]
    assert visit(REMOTE_ADDR="10.0.0.3") == "ok"


@pytest.mark.parametrize(
    ("peer", "header", "told"),
    [
        (HOME, "81.2.70.{}", True),
        ("127.0.0.1", "81.2.70.{}, " + HOME, True),
        ("127.0.0.1", "", True),
        ("127.0.0.1", HOME, False),
        (HOME, "", False),
    ],
)
def test_the_operator_is_told_once_when_a_proxy_makes_visitors_share(chat, peer, header, told):
    seen = [visit(REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=header.format(n)) for n in range(4)]

    assert seen == ["ok", "ok", LIMITED, LIMITED]
    assert ["TRUSTED_PROXIES" in alert.message for alert in AiAlert.objects.all()] == [True] * told


def test_repeated_refusals_share_a_row_for_a_minute(chat, clock):
    for _ in range(52):
        attempt(chat)
    assert only_row(status="rejected").count == 50
    clock.shift(timedelta(minutes=1))
    for _ in range(3):
        attempt(chat)
    assert AiUsageLog.objects.filter(status="rejected").count() == 2
    assert AiDailyTotal.objects.get(status="rejected").count == 51
