"""The site that the tests run in. Set DATABASE_URL to run them on PostgreSQL or MariaDB."""

import os
import tempfile
from pathlib import Path

import django
import environ

# A file rather than memory, so that other threads and processes meet the real locks.
scratch = Path(tempfile.gettempdir()) / f"aigateway-test-{os.getpid()}.sqlite3"
database = environ.Env().db_url(default="sqlite://:memory:")
if database["ENGINE"].endswith("sqlite3"):
    database["TEST"] = {"NAME": str(scratch)}
    database["OPTIONS"] = {"init_command": "PRAGMA synchronous=OFF"}
else:
    database["TEST"] = {"NAME": f"test_aigateway_{os.getpid()}"}
DATABASES = {"default": database}

SECRET_KEY = "only-for-tests-" * 4
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "testserver"]
TIME_ZONE = "Europe/Paris"
LANGUAGE_CODE = "en"
MODELTRANSLATION_LANGUAGES = ["en", "fr", "de"]
PARLER_LANGUAGES = {None: [{"code": code} for code in MODELTRANSLATION_LANGUAGES]}
PARLER_ENABLE_CACHING = False  # It would outlive each test's rollback.
ROOT_URLCONF = "tests.urls"
STATIC_URL = "/static/"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if django.VERSION >= (6, 1):
    MAILERS = {"default": {"BACKEND": "django.core.mail.backends.locmem.EmailBackend"}}
INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "aigateway",
    "modeltranslation",
    "parler",
    "tests.shop",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "aigateway.middleware.AiActorMiddleware",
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
            ]
        },
    }
]
