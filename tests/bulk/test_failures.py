import threading
import time
from decimal import Decimal

import pytest

from aigateway import bulk
from aigateway.models import AiProposal
from aigateway.services import writer
from tests.bulk.jobs import (
    USAGE,
    answer,
    billed,
    declare_job,
    failures,
    go,
    refusal,
    run_job,
    stock,
)
from tests.calls import in_threads
from tests.loopback import CUT, LoopbackProvider, Reply

pytestmark = pytest.mark.django_db(transaction=True)


def test_failed_items_stop_no_other_and_can_be_retried(model, caplog):
    stock(10)
    replies = {
        "Tea 1": refusal(400),
        "Tea 2": refusal(500),
        "Tea 3": answer(wrong="shape"),
        "Tea 4": Reply(['{"choices"', CUT]),
    }

    def prompt(tea):
        if replies and tea.name == "Tea 5":
            raise KeyError("secret")
        if replies and tea.name == "Tea 6":
            raise bulk.ItemError("It has no supplier sheet.")
        return f"Describe [{tea}]."

    model.reply = replies.get
    now = run_job(declare_job(prompt=prompt), ceiling="1")

    assert (now.run.status, now.done, now.failed) == ("finished", 4, 6)
    assert failures(now)["Tea 6"] == "It has no supplier sheet."
    assert "secret" not in failures(now)["Tea 5"]
    assert "secret" in caplog.text
    # What may have been billed is not asked again unbidden.
    assert [model.asked[f"Tea {n}"] for n in (1, 2, 3, 4)] == [1, 3, 1, 1]
    assert now.run.spent == billed() == Decimal("0.06")

    replies.clear()
    now = go(now.run, retry_failed=True)
    assert (now.done, now.failed, model.asked["Tea 0"]) == (10, 0, 1)


def test_a_run_slows_down_on_429s_and_speeds_up_again(model, job):
    stock(110)
    crowds = []

    def reply(item):
        crowd = model.at_once
        limited = model.answered.total() < 40
        if limited and crowd > 2:
            return refusal(429)
        crowds.append((limited, crowd))
        time.sleep(0.04)
        return None

    model.reply = reply
    now = run_job(job, concurrency=8)

    assert (now.done, set(model.answered.values())) == (110, {1})
    assert 0 < model.asked.total() - 110 < 40
    assert max(crowd for limited, crowd in crowds if not limited) > 4


def test_no_call_is_made_before_the_time_that_the_provider_names(model, job):
    stock(3)
    moments = []

    def reply(item):
        moments.append(time.monotonic())
        return refusal(429, **{"retry-after": "0.4"}) if len(moments) == 1 else None

    model.reply = reply
    assert run_job(job, concurrency=1).done == 3
    assert moments[1] - moments[0] >= 0.4


@pytest.mark.parametrize(
    ("reply", "said", "most_calls"),
    [
        (refusal(401), "did not accept the key", 4),
        (refusal(402), "run out of credit", 4),
        (refusal(404), "no such model", 4),
        (Reply(["<html>Back soon</html>"]), "could not be understood", 4),
        (Reply(["<html>Not found</html>"], 404), "could not be understood", 4),
        (refusal(429, **{"retry-after": "3600"}), "more requests than", 4),
        (refusal(429), "more requests than", 20),
    ],
)
def test_a_failure_that_would_hit_every_item_pauses_the_run(model, job, reply, said, most_calls):
    stock(30)
    model.reply = lambda item: reply
    now = run_job(job, concurrency=4)
    assert (now.run.status, now.left) == ("paused", 30)
    assert said in now.run.reason
    assert model.asked.total() <= most_calls

    model.reply = lambda item: None
    now = go(now.run)
    assert (now.run.status, now.run.reason, now.done) == ("finished", "", 30)


def test_a_server_that_is_down_pauses_the_run(job, route):
    stock(5)
    with LoopbackProvider() as gone:
        route(url=gone.url)
    now = run_job(job)
    assert (now.run.status, now.left) == ("paused", 5)
    assert "could not be reached" in now.run.reason


def test_a_model_that_gets_every_answer_wrong_is_not_paid_for_the_whole_catalogue(model, job):
    stock(100)
    model.reply = lambda item: answer(wrong="shape")
    now = run_job(job, concurrency=2)
    assert now.run.status == "paused"
    assert "20 calls in a row" in now.run.reason
    assert 20 <= now.failed == model.asked.total() <= 24


def test_a_spent_budget_pauses_and_nothing_is_paid_twice(model, job):
    stock(20)
    writer.save_usage_setting(USAGE, monthly_budget="0.07")
    now = run_job(job)
    assert (now.run.status, now.done, now.failed) == ("paused", 7, 0)
    assert "budget of this usage" in now.run.reason

    writer.save_usage_setting(USAGE, monthly_budget="1")
    assert (go(now.run).done, model.asked.total()) == (20, 20)


def test_turning_the_usage_off_pauses_the_run(model, job):
    stock(10)

    def reply(item):
        if item == "Tea 2":
            in_threads(lambda: writer.save_usage_setting(USAGE, enabled=False), 1)

    model.reply = reply
    now = run_job(job, concurrency=1)
    assert (now.run.status, now.done, now.left) == ("paused", 3, 7)
    assert "turned off" in now.run.reason


def test_a_sample_that_fails_leaves_a_draft_with_the_reason(model, job):
    stock(5)
    model.reply = lambda item: refusal(401)
    now = run_job(job, sample=2)
    assert (now.run.status, now.left) == ("draft", 5)
    assert "key" in now.run.reason


def test_a_crash_of_the_worker_keeps_what_was_paid_for(model, job):
    stock(20)
    run = bulk.create_run(job)
    released = threading.Event()
    model.reply = lambda item: released.wait(20) and None

    def crash():
        if model.at_once == 4:
            released.set()
            raise RuntimeError

    bulk.start(run, concurrency=4)
    with pytest.raises(RuntimeError):
        bulk.work(run, watch=crash)

    assert bulk.progress(run).run.status == "paused"
    assert AiProposal.objects.count() == model.asked.total()
    assert (go(run).done, model.asked.total()) == (20, 20)
