"""What another process does. Importing it must not need Django to be set up."""

import os
import signal
import time

from django.core.management import call_command


def resume(number):
    from tests.bulk.jobs import declare_job

    declare_job()
    call_command("ai_bulk", resume=number, skip_checks=True)


def die_before_queueing(number, calls):
    """Be killed once that many calls are settled, with none of their answers in the queue."""
    from aigateway.bulk.sending import Sender
    from aigateway.models import AiUsageLog

    def take_nothing(sender, wait):
        if AiUsageLog.objects.filter(status="succeeded").count() == calls:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.01)
        return []

    Sender.take_ended = take_nothing
    resume(number)


def celery_worker(folder):
    os.environ["BROKER_FOLDER"] = folder
    from django.conf import settings

    from aigateway.bulk import background
    from aigateway.conf import options
    from tests.bulk.jobs import declare_job
    from tests.bulk.tasks import app

    settings.AIGATEWAY = {"BULK_QUEUE": "tests.bulk.tasks.work_on_run"}
    options.cache_clear()
    background.TASK_SECONDS = 0
    declare_job(concurrency=2)
    app.worker_main(["--quiet", "worker", "--concurrency=1", "--without-gossip"])
