import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from django.db import connection

PREFIX = "/boutique"
# Django only warns, with a RuntimeWarning, of a datetime that does not suit USE_TZ.
FATAL = ("RuntimeWarning", "DeprecationWarning", "PendingDeprecationWarning")


class Site:
    """The shop of `tests.hosts.site`, in processes of its own."""

    def __init__(self, kind, folder, database):
        self.folder = folder
        self.log = folder / "server.log"
        environment = {
            **os.environ,
            "DJANGO_SETTINGS_MODULE": "tests.hosts.site.settings",
            "HOST_DATABASE": json.dumps(database),
            "HOST_FOLDER": str(folder),
            "HOST_KIND": kind,
            "PYTHONWARNINGS": ",".join(f"error::{category}" for category in FATAL),
            "SCRIPT_NAME": PREFIX,
        }
        self.process = {"cwd": Path(__file__).parents[2], "env": environment}

    def manage(self, *commands):
        python = [sys.executable, "-m", "tests.hosts.site"]
        done = subprocess.run([*python, *commands], capture_output=True, text=True, **self.process)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def serving(self):
        with socket.create_server(("127.0.0.1", 0)) as listener, self.log.open("w") as output:
            command = (
                f"-m gunicorn --bind fd://{listener.fileno()} --threads 2 "
                "--graceful-timeout 1 --no-control-socket django.core.wsgi:get_wsgi_application()"
            )
            server = subprocess.Popen(
                [sys.executable, *command.split()],
                pass_fds=[listener.fileno()],
                stderr=output,
                **self.process,
            )
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}{PREFIX}/"
            finally:
                server.terminate()
                server.wait(30)


@contextmanager
def empty_database(folder, blocker):
    """On the server that the tests run on, since each stores a UUID in its own way."""
    if connection.vendor == "sqlite":
        yield {**connection.settings_dict, "NAME": str(folder / "shop.sqlite3")}
        return

    def execute(statement):
        with blocker.unblock(), connection._nodb_cursor() as cursor:
            cursor.execute(statement)

    name = f"test_aigateway_host_{os.getpid()}"
    execute(f"CREATE DATABASE {name}")
    try:
        yield {**connection.settings_dict, "NAME": name}
    finally:
        execute(f"DROP DATABASE {name}")


@pytest.fixture
def site(request, tmp_path, django_db_blocker):
    with empty_database(tmp_path, django_db_blocker) as database:
        site = Site(request.param, tmp_path, database)
        site.manage("check", "install", "collectstatic --no-input")
        yield site


@pytest.fixture
def ada(site):
    """A signed-in superuser's client. Any answer but a success fails, with the server's log."""

    def check(response):
        assert response.status_code < 400, f"{response.url}\n{site.log.read_text()}"

    with (
        site.serving() as url,
        httpx.Client(
            base_url=url,
            timeout=120,
            trust_env=False,
            follow_redirects=True,
            event_hooks={"response": [check]},
        ) as client,
    ):
        client.get("sign_in/")
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        yield client
    assert "Traceback" not in site.log.read_text()
