import pytest
from django.core import checks
from django.db import connection


def found(**kwargs):
    messages = checks.run_checks(tags=["aigateway"], **kwargs)
    assert all(message.hint for message in messages)
    return {message.id.removeprefix("aigateway."): message for message in messages}


def test_a_sound_site_passes_without_a_database():
    assert found() == {}


@pytest.mark.parametrize("value", [None, 1, ["DEADLINE"]])
def test_a_setting_that_is_not_a_dict_is_an_error(settings, value):
    settings.AIGATEWAY = value
    assert list(found()) == ["E001"]


def test_a_misspelt_option_is_named(configure):
    configure(TRUSTED_PROXY=1)
    assert "TRUSTED_PROXIES" in found()["E001"].hint


@pytest.mark.parametrize(
    "options",
    [
        {"ALLOW_INSECURE_URLS": "False"},
        {"ENCRYPTION_KEYS": "one-string"},
        {"TRUSTED_PROXIES": "1"},
        {"TRUSTED_PROXIES": -1},
        {"DEADLINE": 0},
        {"DEADLINE": float("inf")},
        {"LOG_RETENTION_DAYS": 999_999},
        {"LEDGER_CONNECTIONS": 1.5},
        {"HTML_SANITIZER": "no.such.function"},
    ],
)
def test_an_unusable_option_is_an_error(configure, options):
    configure(**options)
    assert list(found()) == ["E002"]


def test_an_unknown_phone_region_is_named(configure):
    configure(PHONE_REGIONS=["fr", "UK"])
    assert found()["E002"].hint.endswith("in place of 'UK'.")
    configure(PHONE_REGIONS=["fr", "GB"])
    assert found() == {}


def test_an_unregistered_guardrail_is_an_error(declare):
    declare(guardrails={"topik": "block"})
    assert "topic" in found()["E003"].hint


def test_a_public_usage_needs_the_middleware(settings):
    settings.MIDDLEWARE = []
    assert list(found()) == ["E004"]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite has a single writer.")
def test_atomic_requests_on_sqlite_should_be_immediate(monkeypatch):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    assert list(found()) == ["W003"]
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "transaction_mode", "IMMEDIATE")
    assert found() == {}


def test_deployment_asks_about_proxies_and_plain_http(configure):
    configure(ALLOW_INSECURE_URLS=True)
    assert set(found(include_deployment_checks=True)) == {"W001", "W002"}
    configure(ALLOW_INSECURE_URLS=False, TRUSTED_PROXIES=0)
    assert found(include_deployment_checks=True) == {}
