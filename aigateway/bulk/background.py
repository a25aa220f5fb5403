"""Hands a started run to a queue, a task worker or a thread, so that no web request waits."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import connections, transaction
from django.utils.module_loading import import_string
from django.utils.translation import gettext

from aigateway.bulk import store
from aigateway.bulk.worker import work
from aigateway.conf import options
from aigateway.models import AiBulkRun, RunStatus, database_alias

logger = logging.getLogger("aigateway")

# Short, because some workers kill a long task (RQ after three minutes), and others wait behind it.
TASK_SECONDS = 60
# By name, since Django and the backport each have their own.
WITHOUT_WORKER = {"ImmediateBackend", "DummyBackend"}
# How a task is queued in Celery and RQ, in the Tasks API, and in Dramatiq. To call such a task
# would do the work in the web request.
QUEUEING_METHODS = ("delay", "enqueue", "send")


def backend_classes() -> tuple[type, ...]:
    path = getattr(settings, "TASKS", {}).get("default", {}).get("BACKEND")
    return import_string(path).__mro__ if path else ()


def has_task_worker() -> bool:
    """Whether BULK_QUEUE is set, or the Tasks API hands its tasks to another process."""
    if options().BULK_QUEUE:
        return True
    names = {kind.__name__ for kind in backend_classes()}
    return bool(names) and not names & WITHOUT_WORKER


def queueing_function() -> Callable[[int], object]:
    """What takes a run's number, and has `work_on()` called with it elsewhere."""
    task = import_string(options().BULK_QUEUE or "aigateway.bulk.tasks.work_on_run")
    methods = (getattr(task, name) for name in QUEUEING_METHODS if hasattr(task, name))
    function: Callable[[int], object] = next(methods, task)
    return function


def launch(run: AiBulkRun) -> bool:
    """Hand the run to a worker once the transaction commits. False if there is none.

    A sample is short, so without a worker a thread of this process does it.
    """
    if has_task_worker():
        transaction.on_commit(partial(enqueue, run), database_alias())
    elif run.sample:
        sample = partial(start_thread, work_on_sample, run.pk, "aigateway-sample")
        transaction.on_commit(sample, database_alias())
    else:
        return False
    return True


def enqueue(run: AiBulkRun) -> None:
    try:
        queueing_function()(run.pk)
    except Exception:
        logger.exception("The bulk run %s could not be enqueued.", run.pk)
        reason = gettext(
            "It could not be handed to the task worker. The site's error log says why."
        )
        store.halt(run, RunStatus.PAUSED, reason)


def work_on(run_id: int) -> None:
    """The body of a queue's task: work for about a minute, then queue what is left.

    A task that is delivered twice, or after its run has ended, pays for nothing twice.
    """
    if run := store.all_runs().filter(pk=run_id).first():
        work(run, seconds=TASK_SECONDS)
        if run.is_active:
            enqueue(run)


def in_thread(run_id: int) -> None:
    """For BULK_QUEUE on a site without a queue: a thread of this process works on the run."""
    start_thread(work_on, run_id, "aigateway-run")


def work_on_sample(run_id: int) -> None:
    work(store.all_runs().get(pk=run_id), only_sample=True)


def start_thread(function: Callable[[int], None], run_id: int, name: str) -> None:
    def target() -> None:
        try:
            function(run_id)
        except Exception:
            logger.exception("The work on the bulk run %s failed.", run_id)
        finally:
            connections.close_all()

    threading.Thread(target=target, name=name, daemon=True).start()
