import json
import threading
import time
from datetime import timedelta
from decimal import Decimal

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from aigateway import (
    AiUsageViolationError,
    InactiveAiUsageError,
    InvalidAiArgumentError,
    bulk,
    tools,
)
from aigateway.models import AiBulkItem, AiBulkRun, AiProposal, AiUsageLog
from aigateway.services import maintenance, writer
from tests.bulk.jobs import USAGE, Copywriter, answer, billed, declare_job, go, run_job, stock
from tests.bulk.models import Tea, TeaTranslation
from tests.calls import in_threads
from tests.loopback import Reply, chat_answer

pytestmark = pytest.mark.django_db(transaction=True)


def test_an_estimate_costs_nothing_and_bounds_the_run(provider, job):
    stock(30)
    model = Copywriter()
    provider.default = model
    run = bulk.create_run(job)
    before = bulk.progress(run)
    assert (before.left, model.asked) == (30, {})
    assert 0 < before.likely < before.most <= run.ceiling

    now = go(run)

    assert (now.run.status, now.done, now.percent) == ("finished", 30, 100)
    assert now.run.spent == billed() < before.most
    assert sum(AiUsageLog.objects.values_list("hold", flat=True)) <= before.most


def test_there_is_no_estimate_without_a_model(job):
    with pytest.raises(InactiveAiUsageError):
        bulk.create_run(job)
    assert not AiBulkRun.objects.exists()


def test_a_sample_is_paid_once_and_corrects_the_estimate(model, job):
    stock(10)
    model.reply = lambda item: answer(description="Short.", tokens=(10, 20))
    run = bulk.create_run(job)
    assert bulk.progress(run).likely == Decimal("0.10")

    now = go(run, sample=3)
    assert (now.status, now.done, now.likely) == ("Sample done", 3, Decimal("0.014"))

    assert go(run).done == 10
    assert set(model.asked.values()) == {1}


def test_calls_overlap_up_to_the_concurrency(model, job):
    stock(12)
    together = threading.Barrier(4)
    model.reply = lambda item: together.wait(20) and None
    assert (run_job(job, concurrency=4).done, model.most_at_once) == (12, 4)


def test_the_ceiling_holds_under_concurrency_and_across_resumes(model, job):
    stock(40)
    run = bulk.create_run(job)
    for ceiling, done in [("0.105", 10), (None, 10), ("0,25", 25)]:
        now = go(run, ceiling=ceiling, concurrency=32)
        assert (now.run.status, now.done, model.asked.total()) == ("paused", done, done)
        assert "ceiling" in now.run.reason
    with pytest.raises(InvalidAiArgumentError, match=r"already spent 0\.25 USD"):
        bulk.start(run, ceiling="0.20")
    assert (go(run, ceiling="0.40").run.status, billed()) == ("finished", Decimal("0.40"))


@pytest.mark.parametrize("limit", ["ceiling", "budget"])
def test_what_calls_merely_hold_does_not_pause_a_run(model, job, limit):
    stock(20)
    model.reply = lambda item: time.sleep(0.02) or answer(description="Hi.", tokens=(10, 10))
    if limit == "budget":
        writer.save_usage_setting(USAGE, monthly_budget="0.03")
    now = run_job(job, ceiling="0.03" if limit == "ceiling" else "1", concurrency=16)
    assert (now.run.status, now.done, billed()) == ("finished", 20, Decimal("0.02"))


def test_the_ceiling_counts_failed_answers_and_a_price_that_rose(model, job, route):
    stock(10)
    model.reply = lambda item: answer(wrong="shape")
    run = bulk.create_run(job)
    route(input_price="0", output_price="400", max_output_tokens=100)
    now = go(run)
    assert (now.run.status, now.failed, billed()) == ("paused", 2, Decimal("0.08"))


def test_the_ceiling_counts_a_paid_guardrail(model, job):
    stock(5)
    writer.save_usage_setting(USAGE, guardrails={"topic": "block"})
    ruled = set()

    def reply(item):
        if item not in ruled:
            ruled.add(item)
            return Reply([json.dumps(chat_answer("ON_TOPIC", tokens=(10, 100)))])
        return None

    model.reply = reply
    now = run_job(job, ceiling="0.05", concurrency=1)
    assert (now.run.status, now.done, now.failed) == ("paused", 2, 0)
    assert now.run.spent == billed() == Decimal("0.04")


def test_a_queryset_may_prefetch(model):
    for tea in stock(2):
        TeaTranslation.objects.create(tea=tea, name="Thé")
    rows = Tea.objects.prefetch_related("teatranslation").order_by("-name")
    job = declare_job(queryset=rows, prompt=lambda tea: f"[{tea.teatranslation} {tea.pk}]")
    assert go(bulk.create_run(job, rows.distinct())).done == 2


def test_the_ceiling_is_in_the_budgets_currency(model, job):
    stock(10)
    writer.set_currency("EUR")
    writer.set_exchange_rate("USD", "0.5")
    now = run_job(job, ceiling="0.03")
    assert (now.run.currency, now.run.spent, now.done) == ("EUR", Decimal("0.03"), 6)


def test_a_stopped_run_keeps_the_answers_under_way_and_resumes(model, job):
    stock(30)
    run = bulk.create_run(job)
    released = threading.Event()
    model.reply = lambda item: released.wait(20) and None
    ticks = []

    def stop_then_release():
        if model.at_once == 4:
            ticks.append(bulk.stop(run))
        if len(ticks) == 2 and not released.is_set():
            with pytest.raises(InvalidAiArgumentError, match="under way"):
                bulk.start(run, ceiling="0.01")
            released.set()

    bulk.start(run, concurrency=4)
    bulk.work(run, watch=stop_then_release)

    assert (run.status, bulk.progress(run).done, model.asked.total()) == ("stopped", 4, 4)
    assert (go(run).done, model.asked.total()) == (30, 30)


def test_starting_again_skips_what_waits_but_not_what_was_rejected(model, job, approver):
    stock(6)
    go(bulk.create_run(job, limit=3))
    tools.reject(AiProposal.objects.get(target="Tea 0"), approver)
    now = go(bulk.create_run(job, limit=2))
    assert (now.done, now.skipped) == (2, 2)
    assert model.asked == {"Tea 0": 2, "Tea 1": 1, "Tea 2": 1, "Tea 3": 1}


def test_an_older_run_skips_what_a_newer_one_has_answered(model, job, approver):
    stock(2)
    older = bulk.create_run(job)
    run_job(job)
    tools.approve(AiProposal.objects.first(), approver)
    assert (go(older).skipped, model.asked.total()) == (2, 2)


def test_a_row_that_no_longer_needs_the_job_is_not_paid_for(model):
    gone, written, _ = stock(3)
    run = bulk.create_run(declare_job(queryset=lambda: Tea.objects.filter(description="")))
    gone.delete()
    Tea.objects.filter(pk=written.pk).update(description="Mine.")
    assert (go(run).skipped, model.asked) == (2, {"Tea 2": 1})


def test_an_edit_made_during_the_call_is_kept(model, job, approver):
    stock(1)
    model.reply = lambda item: in_threads(lambda: Tea.objects.update(description="Mine."), 1) and 0
    run_job(job)
    assert not tools.approve(AiProposal.objects.get(), approver).done
    assert Tea.objects.values_list("description", "provenance").get() == ("Mine.", None)


def test_a_run_refuses_a_transaction_that_could_erase_it(model, job):
    stock(1)
    with transaction.atomic(), pytest.raises(AiUsageViolationError, match="outside atomic"):
        run_job(job)
    assert not model.asked


def test_maintenance_deletes_old_runs_but_not_their_answers(model, job):
    stock(2)
    paused = run_job(job, ceiling="0.01").run
    run_job(job)
    with time_machine.travel(timezone.now() + timedelta(days=91)):
        maintenance.purge()
    assert {item.run for item in AiBulkItem.objects.all()} == {paused}
    assert AiProposal.objects.count() == 2
