"""The chat in a real terminal, on a site with its own user model and with DRF's tokens."""

import os
import pty
import select
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.builtin_tools.fixtures import PLANTED, assert_nothing_leaked, script_calls
from tests.loopback import chat_deltas

START = """
import sys, django
django.setup()
from django.core.management import call_command
from rest_framework.authtoken.models import Token
from aigateway.services import writer
from people.models import Person

call_command("makemigrations", "people", verbosity=0)
call_command("migrate", verbosity=0)
ann = Person.objects.create(email="ann@example.com", password=sys.argv[2])
Token.objects.create(user=ann, key=sys.argv[2])
connection = writer.save_connection(
    code="a", title="A", provider="openai_compatible", base_url=sys.argv[1], jurisdiction="eu",
    allow_private_network=True,
)
model = writer.save_model(
    provider="openai_compatible", connection=connection, name="small", input_price="1",
    output_price="2", capabilities=["streaming", "tools"],
)
writer.assign_tier("standard", connection, model)
call_command("ai_agent", "--user=ann@example.com", "--allow-dangerous", "--allow-personal-data")
"""


def test_a_chat_with_a_question_a_confirmation_and_ctrl_c(site, server):
    def sql(query):
        return "execute_sql_query", {"query": query}

    def wait_for(text):
        nonlocal unread
        while text.encode() not in unread:
            assert select.select([ours], [], [], 120)[0], unread
            unread += os.read(ours, 4096)
        before, _, unread = unread.partition(text.encode())
        return before.decode()

    def type_after(prompt, line):
        shown = wait_for(prompt)
        os.write(ours, f"{line}\n".encode())
        return shown

    script_calls(server, sql("SELECT * FROM folk"), sql("SELECT * FROM authtoken_token"))
    script_calls(server, ("ask_user", {"question": "Which address?"}))
    script_calls(
        server, sql("UPDATE Folk SET email = 'a@b.c'"), sql("UPDATE Folk SET email = 'd@e.f'")
    )
    server.streams("Done.")
    server.sends(*chat_deltas("Once upon"), 60)
    (ours, theirs) = pty.openpty()
    unread = b""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TERM": "xterm"}
    environment.pop("NO_COLOR", None)
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    chat = subprocess.Popen(
        [sys.executable, "-c", START, server.url, PLANTED], env=environment, **terminal
    )
    os.close(theirs)
    try:
        # The second line is typed before anything is asked, and must answer nothing.
        type_after("> ", "Fix my address\nyes")
        shown = type_after("Your answer: ", "The short one")
        type_after("go ahead: ", "yes")
        type_after("go ahead: ", "")
        type_after("> ", "A story")
        wait_for("Once upon")
        chat.send_signal(signal.SIGINT)
        type_after("> ", "exit")
        wait_for("Tool calls: 5")
        assert chat.wait(60) == 0
    finally:
        chat.kill()
        chat.wait()
        os.close(ours)

    assert "ann@example.com" in shown
    assert "\x1b[31m  The table authtoken_token" in shown
    assert "The short one" in server.requests[-1].body.decode()
    assert_nothing_leaked(server)
    with closing(sqlite3.connect(site / "db.sqlite3")) as db:
        assert db.execute("SELECT email FROM Folk").fetchall() == [("a@b.c",)]
        statuses = db.execute("SELECT DISTINCT status FROM aigateway_aiusagelog").fetchall()
    assert sorted(statuses) == [("aborted",), ("succeeded",)]
