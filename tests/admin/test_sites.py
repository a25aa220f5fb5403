import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from django.contrib import admin
from django.core.management import call_command
from django.db import connections
from django.utils import timezone

from aigateway import bulk, mcp
from aigateway.services import writer
from tests.admin import pages
from tests.bulk.jobs import declare_job
from tests.calls import ask, attempt
from tests.tools.fixtures import *  # noqa: F403
from tests.tools.fixtures import VIEW, propose

ROW_ID = re.compile(r"/(\d+|[0-9a-f-]{36})/")


@pytest.fixture
def busy_shop(penny_provider, usage, manager, sencha):
    """Has a row behind every screen."""
    writer.save_usage_setting(usage, monthly_budget="0.01", store_prompts=True)
    ask(usage, correlation_id="order.7")
    attempt(usage, correlation_id="order.7")
    propose(manager, sencha, price="13")
    mcp.create_token(manager, "Desk", [VIEW])
    bulk.create_run(declare_job())


def crawl(client, start):
    """Every page that links lead to, one of each kind."""
    seen = {}
    waiting = [start]
    while waiting:
        url = waiting.pop()
        kind = ROW_ID.sub("/<id>/", url)
        if kind not in seen:
            page = pages.visit(client, url)
            seen[kind] = page
            links = (re.split("[?#]", link)[0] for link in page.links)
            waiting += [link for link in links if "/aigateway/" in link]
    return list(seen.values())


def test_links_lead_to_every_form_and_to_a_row_of_every_list(admin_client, busy_shop):
    kinds = {ROW_ID.sub("/<id>/", page.url) for page in crawl(admin_client, "/admin/")}

    forms = ("aiconnection", "aimodel", "aitoken")
    lists = (*forms, "aiproposal", "aitoolcalllog", "aiusagelog")
    assert kinds >= {
        *pages.SCREENS,
        *(f"{pages.ROOT}/{name}/add/" for name in forms),
        *(f"{pages.ROOT}/{name}/<id>/change/" for name in lists),
        f"{pages.ROOT}/bulk/<id>/",
    }


def test_french_pages_write_dates_and_providers_in_french(admin_client, in_french, busy_shop):
    texts = {page.url: page.text for page in crawl(admin_client, "/admin/")}

    as_stored = re.compile(r"\b\d{4}-\d\d-\d\d |openai_compatible")
    assert [url for url, text in texts.items() if as_stored.search(text)] == []
    assert f"{timezone.localdate():%d/%m/%Y}" in texts[pages.LOG]


@pytest.mark.urls("tests.admin.hosted")
def test_a_custom_site_never_links_to_the_default_one(admin_client, busy_shop):
    crawled = crawl(admin_client, "/shop/office/")

    assert len(crawled) > 20
    assert not [page.url for page in crawled if '"/admin/' in page.html]
    saved = pages.visit(admin_client, "/shop/office/aigateway/aiconnection/add/").submit(
        api_key="k"
    )
    assert saved.url.startswith("/shop/office/")


def test_pages_suit_hashed_static_files_and_a_strict_csp(
    admin_client, busy_shop, settings, tmp_path
):
    settings.STATIC_ROOT = tmp_path
    manifest = {"BACKEND": "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"}
    settings.STORAGES = {**settings.STORAGES, "staticfiles": manifest}
    call_command("collectstatic", interactive=False, verbosity=0)

    crawled = crawl(admin_client, "/admin/")

    assert re.search(r"aigateway/admin\.\w{12}\.css", pages.visit(admin_client, pages.LOG).html)
    inline = re.compile(r"<style|<script(?![^>]* src=)| style=| on[a-z]+=|(src|href)=\"https?:")
    assert not [page.url for page in crawled if inline.search(page.html)]


@pytest.mark.parametrize("host", [{"USE_TZ": False}, {"USE_THOUSAND_SEPARATOR": True}])
def test_pages_work_in_french_on_unusual_hosts(admin_client, in_french, settings, host, request):
    for name, value in host.items():
        setattr(settings, name, value)
    request.getfixturevalue("busy_shop")

    assert len(crawl(admin_client, "/admin/")) > 20


class ToReplica:
    def db_for_read(self, model, **hints):
        return "replica" if model._meta.app_label == "aigateway" else None


@pytest.fixture
def absent_replica(busy_shop, settings):
    """Any read of the gateway's tables that is left to the router fails."""
    settings.DATABASE_ROUTERS = [ToReplica()]
    # A related manager looks at the features even when it is then told to read elsewhere.
    connections["replica"] = SimpleNamespace(features=connections["default"].features)
    yield
    del connections["replica"]


def test_no_page_reads_from_a_replica(admin_client, visit, absent_replica):
    assert len(crawl(admin_client, "/admin/")) > 20
    assert "was saved" in visit(pages.ASSISTANT).submit(monthly_budget="5")
    assert "was saved" in visit(f"{pages.MODELS}add/").submit(name="large")
    tiers = visit(pages.TIERS)
    assert "were saved" in tiers.submit(standard=tiers["fast"])


def test_a_row_with_a_large_id_has_working_buttons(visit, connect, settings):
    settings.USE_THOUSAND_SEPARATOR = True
    connection = connect()
    type(connection).objects.filter(pk=connection.pk).update(id=12345)

    assert "/12345/test/" in visit(f"{pages.CONNECTIONS}12345/change/").html
    assert visit(f"{pages.MODELS}add/")["connection"] == "12345"


def test_djangos_checks_accept_the_screens():
    assert admin.site.check(None) == []


def test_the_app_loads_without_the_admin():
    code = (
        "import django, sys; from django.conf import settings;"
        "settings.configure(INSTALLED_APPS=['django.contrib.auth', 'django.contrib.contenttypes',"
        " 'aigateway']); django.setup();"
        "assert 'aigateway.admin' not in sys.modules; import aigateway.admin"
    )
    environment = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}

    subprocess.run([sys.executable, "-c", code], check=True, env=environment)
