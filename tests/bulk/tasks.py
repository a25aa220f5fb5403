"""A shop's Celery app. Its broker is a folder, so it needs no server."""

import os

from celery import Celery

from aigateway import bulk

FOLDER = os.environ["BROKER_FOLDER"]

app = Celery("shop", broker="filesystem://", set_as_current=False)
app.conf.worker_enable_remote_control = False
app.conf.broker_transport_options = {
    "data_folder_in": FOLDER,
    "data_folder_out": FOLDER,
    "control_folder": f"{FOLDER}/control",
    "polling_interval": 0.05,
}


@app.task(acks_late=True)
def work_on_run(run_id):
    bulk.work_on(run_id)
