"""A small site in a temporary directory, for what runs in another process."""

import pytest

from tests.builtin_tools.fixtures import PLANTED

SETTINGS = f"""
from pathlib import Path
BASE_DIR = Path(__file__).parent
SECRET_KEY = "{PLANTED}-site-key"
ENGINE = "django.db.backends.sqlite3"
DATABASES = {{"default": {{"ENGINE": ENGINE, "NAME": BASE_DIR / "db.sqlite3"}}}}
DATABASES["default"]["OPTIONS"] = {{"init_command": "PRAGMA synchronous=OFF"}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "people.Person"
INSTALLED_APPS = [
    "django.contrib.contenttypes", "django.contrib.auth", "rest_framework.authtoken", "people",
    "aigateway",
]
"""
MODELS = """
from django.contrib.auth.models import AbstractBaseUser
from django.db import models

class Person(AbstractBaseUser):
    email = models.EmailField(unique=True)
    USERNAME_FIELD = "email"
    is_staff = is_superuser = True

    class Meta:
        db_table = "Folk"
"""
CHECK = f"""
from django.core import checks

@checks.register(deploy=True)
def unpaid(**kwargs):
    return [checks.Warning("{PLANTED} has not paid.", hint="Ring {PLANTED}.", id="people.W001")]
"""
COMMAND = """
import os, sys, time
from django.conf import settings
from django.core.management.base import BaseCommand

class Command(BaseCommand):
    requires_system_checks = []

    def add_arguments(self, parser):
        parser.add_argument("mode")

    def handle(self, mode, **options):
        print(os.getpid(), settings.SECRET_KEY)
        while mode == "flood":
            print(settings.SECRET_KEY * 50)
        time.sleep(600 if mode == "hang" else 0)
        sys.exit(3)
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    files = {
        "scratch_settings.py": SETTINGS,
        "people/__init__.py": "",
        "people/models.py": MODELS + CHECK,
        "people/management/commands/misbehave.py": COMMAND,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "scratch_settings")
    return tmp_path
