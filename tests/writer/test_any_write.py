"""The promises that hold for every kind of write."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connections

from aigateway import models
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.services import writer
from tests.writer.helpers import add_model, connect, own_server, refused


def race(*writes):
    """Run the writes at once, and return what each returned or why it was refused."""
    start = Barrier(len(writes))

    def run(write):
        start.wait()
        try:
            return write()
        except InvalidAiArgumentError as refusal:
            return refusal
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(writes)) as pool:
        return list(pool.map(run, writes))


@pytest.mark.parametrize(
    "write",
    [
        lambda usage: connect(nme="x"),
        lambda usage: add_model(nme="x"),
        lambda usage: writer.save_usage_setting(usage, nme="x"),
        lambda usage: writer.save_shop_settings(nme="x"),
    ],
)
def test_an_unknown_keyword_is_refused(db, usage, write):
    with refused("nme", "no setting named 'nme'"):
        write(usage)


def test_a_refusal_names_the_argument_in_a_traceback_and_not_in_a_form(db):
    with refused("jurisdiction", "^jurisdiction: Say whether") as refusal:
        own_server(jurisdiction=None)
    assert refusal.value.translated().startswith("Say whether")


def test_a_write_tells_other_processes(db):
    before = models.AiSettingsVersion.read()
    writer.set_enabled(False)
    assert models.AiSettingsVersion.read() != before


def test_a_stale_instance_undoes_nothing_and_is_left_alone(db):
    stale = connect()
    writer.save_connection(stale, title="Renamed")

    saved = writer.save_connection(stale, active=False)

    assert (saved.title, saved.active) == ("Renamed", False)
    assert (stale.title, stale.active) == ("Main", True)


def test_a_deleted_row_is_not_brought_back(db):
    model = add_model()
    writer.delete_model(model)
    with refused("model", "does not exist"):
        writer.save_model(model, input_price="1")


def test_writers_at_once_make_one_model_of_a_name(transactional_db):
    results = race(*[add_model] * 6)

    assert sum(isinstance(result, models.AiModel) for result in results) == 1
    assert models.AiModel.objects.filter(name="small").count() == 1


def test_writers_at_once_lose_no_change(transactional_db):
    currencies = ["CHF", "EUR", "GBP", "JPY"]

    race(*[lambda code=code: writer.set_exchange_rate(code, "2") for code in currencies])

    assert sorted(models.AiShopSetting.load().exchange_rates) == currencies


class ReadsFromReplica:
    def db_for_read(self, model, **hints):
        return "replica"

    def db_for_write(self, model, **hints):
        return "default"


def test_the_writer_never_reads_a_replica(db, settings, usage):
    # No such database exists, so any read that asks the router fails.
    settings.DATABASE_ROUTERS = [ReadsFromReplica()]
    connection = connect()
    model = add_model(connection=connection)
    spare = add_model("spare", connection=connection)
    writer.assign_tier("fast", connection, model, fallback_model=spare)
    assert writer.assign_tier("fast", connection, model).fallback_model_id == spare.pk
    writer.save_model(model, input_price="1")
    writer.save_usage_setting(usage, model=model)
    writer.set_exchange_rate("EUR", "1.1")
    writer.delete_usage_setting(usage)
    writer.delete_tier_assignment("fast")
    writer.delete_connection(connection)

    assert not models.AiModel.objects.using("default").filter(name="spare").exists()
