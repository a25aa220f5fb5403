"""The merchant hears of a model's end 60 days ahead."""

from datetime import UTC, date, datetime, timedelta

import pytest
import time_machine
from django.core.management import call_command
from django.urls import reverse

from aigateway import AiRequest
from aigateway.models import AiAlert, AiModel
from aigateway.providers import catalogue
from aigateway.services import gateway, writer
from tests.admin import pages
from tests.calls import wait_for_alerts

LAST_DAY = date(2031, 4, 30)


def days_before(days):
    noon = datetime(LAST_DAY.year, LAST_DAY.month, LAST_DAY.day, 12, tzinfo=UTC)
    return time_machine.travel(noon - timedelta(days=days))


@pytest.fixture
def announced(monkeypatch):
    monkeypatch.setattr(catalogue, "retirements", lambda: {("mistral", "old"): LAST_DAY})


def test_a_shipped_model_keeps_its_date_when_it_is_edited(db):
    provider, name = next(
        (model.provider, model.name) for model in AiModel.objects.all() if model.retires_on
    )
    model = writer.save_model(AiModel.objects.get(provider=provider, name=name), input_price="9")

    assert model.retires_on == catalogue.retirements()[provider, name.lower()]


def test_calls_alert_once_from_sixty_days_before(announced, route, usage, mailoutbox):
    route("mistral", name="Old")
    writer.save_shop_settings(alert_emails=["owner@shop.example"])
    counts = []
    for days in (61, 60, 60, 59):
        with days_before(days):
            gateway.complete(AiRequest(usage, "Which tea?"))
            wait_for_alerts()
        counts.append(AiAlert.objects.count())

    assert counts == [0, 1, 1, 1]
    [mail] = mailoutbox
    assert "Old (Mistral)" in mail.body
    assert "April 30, 2031" in mail.body
    assert mail.body.endswith("open Compare in the shop's admin: /admin/aigateway/compare/")


@pytest.mark.parametrize("role", ["unused", "fallback", "pinned"])
def test_maintenance_alerts_for_a_model_that_no_call_reaches(announced, route, usage, role):
    tier = route("mistral")
    old = writer.save_model(connection=tier.connection, name="old", input_price=1, output_price=1)
    if role == "fallback":
        fallback = {"fallback_connection": tier.connection, "fallback_model": old}
        writer.assign_tier("fast", tier.connection, tier.model, **fallback)
    elif role == "pinned":
        writer.save_usage_setting(usage.id, connection=tier.connection, model=old)

    with days_before(30):
        call_command("ai_maintain", verbosity=0)

    kinds = [alert.kind for alert in AiAlert.objects.all()]
    assert kinds == ([] if role == "unused" else ["model_retiring"])


@pytest.mark.parametrize(("days", "brief"), [(30, "Retires on"), (-1, "Retired on")])
def test_the_screens_show_the_date(announced, route, admin_user, days, brief):
    model = route("mistral", name="old").model

    with days_before(days):
        client = pages.client_of(admin_user)

        def page(name, *args, **query):
            return pages.visit(client, reverse(f"admin:aigateway_{name}", args=args), **query)

        assert f"{brief} April 30, 2031" in page("aimodel_changelist", q="old")
        assert "April 30, 2031" in page("aimodel_change", model.pk)
        assert "April 30, 2031" in page("aitierassignment_changelist")
        assert "April 30, 2031" in page("aishopsetting_changelist")
