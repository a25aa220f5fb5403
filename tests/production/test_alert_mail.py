"""Alert mail, against a real SMTP server on loopback."""

import asyncio
import socket
import threading
from datetime import timedelta
from email import message_from_bytes, policy

import django
import pytest
import time_machine
from aiosmtpd.controller import Controller
from django.core.management import call_command
from django.utils import timezone

from aigateway.models import AiAlert
from aigateway.services import writer
from tests.admin import pages
from tests.calls import attempt, wait_for_alerts


class Mailbox:
    """Answers each message with the next of `replies`, and accepts it when there is none."""

    def __init__(self):
        self.received = []
        self.replies = []
        self.hanging = threading.Event()
        self.released = threading.Event()

    async def handle_DATA(self, server, session, envelope):
        reply = self.replies.pop(0) if self.replies else None
        if reply == "hang":
            self.hanging.set()
            await asyncio.to_thread(self.released.wait, 30)
            return "421 Closing"
        if reply:
            return reply
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def smtp(settings, provider):
    """The shop's mail server. The provider is about to reject the key, which raises an alert."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    backend = "django.core.mail.backends.smtp.EmailBackend"
    if django.VERSION >= (6, 1):
        options = {"host": "127.0.0.1", "port": port}
        settings.MAILERS = {"default": {"BACKEND": backend, "OPTIONS": options}}
    else:
        settings.EMAIL_BACKEND = backend
        settings.EMAIL_HOST = "127.0.0.1"
        settings.EMAIL_PORT = port
    writer.save_shop_settings(alert_emails=["owner@example.com"])
    provider.fails(401)
    mailbox = Mailbox()
    controller = Controller(mailbox, hostname="127.0.0.1", port=port, server_hostname="localhost")
    controller.start()
    yield mailbox
    mailbox.released.set()
    controller.stop()


def later(**delay):
    return time_machine.travel(timezone.now() + timedelta(**delay))


def test_an_alert_arrives_in_the_shops_language(smtp, usage, settings):
    settings.LANGUAGE_CODE = "fr"

    attempt(usage)

    (mail,) = smtp.received
    assert mail["To"] == "owner@example.com"
    assert "Clé" in mail["Subject"]
    assert "Loopback" in mail.get_content()
    assert AiAlert.objects.get().emailed


def test_a_refused_mail_is_sent_once_by_a_later_call(smtp, usage, admin_client):
    smtp.replies = ["451 Try later"]
    attempt(usage)
    attempt(usage)
    assert "Not sent yet" in pages.visit(admin_client, pages.ALERTS)

    for minutes in (2, 30):
        with later(minutes=minutes):
            attempt(usage)

    assert len(smtp.received) == 1
    assert AiAlert.objects.get().emailed


@pytest.mark.django_db(transaction=True)
def test_a_mail_that_hangs_is_not_called_sent_and_is_tried_again(smtp, usage):
    smtp.replies = ["hang"]
    attempt(usage)
    assert smtp.hanging.wait(30)
    assert not AiAlert.objects.get().emailed

    with later(minutes=2):
        call_command("ai_maintain", verbosity=0)
    smtp.released.set()
    wait_for_alerts()

    assert len(smtp.received) == 1
    assert AiAlert.objects.get().emailed


def test_attempts_end_after_a_week(smtp, usage, admin_client):
    smtp.replies = ["550 No such user"] * 2
    attempt(usage)

    for days in (8, 9):
        with later(days=days):
            call_command("ai_maintain", verbosity=0)

    assert not smtp.received
    page = pages.visit(admin_client, pages.ALERTS)
    assert "Not sent" in page
    assert "Not sent yet" not in page
