"""An Oscar shop as its manual sets one up, with the catalogue and partner apps forked."""

import os

import environ
import oscar
from oscar.defaults import *  # noqa: F403
from oscar.defaults import OSCAR_DASHBOARD_NAVIGATION

from aigateway.contrib.oscar.menu import AI_MENU

FORKS = {
    "oscar.apps.catalogue.apps.CatalogueConfig": "tests.oscar.catalogue.apps.CatalogueConfig",
    "oscar.apps.partner.apps.PartnerConfig": "tests.oscar.partner.apps.PartnerConfig",
}
INSTALLED_APPS = [*(FORKS.get(app, app) for app in oscar.INSTALLED_APPS), "sorl.thumbnail"]
INSTALLED_APPS[1:1] = ["aigateway", "aigateway.contrib.oscar"]
OSCAR_DASHBOARD_NAVIGATION = [*OSCAR_DASHBOARD_NAVIGATION, AI_MENU]

database = environ.Env().db_url(default="sqlite://:memory:")
database["ATOMIC_REQUESTS"] = True
database["TEST"] = {"NAME": f"test_oscar_{os.getpid()}", "MIGRATE": False}
if database["ENGINE"].endswith("sqlite3"):
    database["TEST"]["NAME"] = os.environ["DATA_DIR"] + "/oscar.sqlite3"
    database["OPTIONS"] = {
        "init_command": "PRAGMA synchronous=OFF",
        "transaction_mode": "IMMEDIATE",
    }
DATABASES = {"default": database}
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "aigateway.middleware.AiActorMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "oscar.apps.basket.middleware.BasketMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "oscar.apps.search.context_processors.search_form",
                "oscar.core.context_processors.metadata",
            ]
        },
    }
]
AIGATEWAY = {"TRUSTED_PROXIES": 0}
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
MEDIA_ROOT = os.environ["DATA_DIR"]
MEDIA_URL = "/media/"
ROOT_URLCONF = "tests.oscar.urls"
SECRET_KEY = "only for these tests"
SITE_ID = 1
STATIC_URL = "/static/"
