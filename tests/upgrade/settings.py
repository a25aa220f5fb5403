"""A shop whose code follows the first release's manual, and runs unchanged on both versions."""

import json
import os

from tests.settings import *  # noqa: F403
from tests.settings import INSTALLED_APPS

DATABASES = {"default": json.loads(os.environ["UPGRADE_DATABASE"])}
INSTALLED_APPS = [name for name in INSTALLED_APPS if name.startswith("django.")]
INSTALLED_APPS += ["aigateway", "tests.upgrade"]
ROOT_URLCONF = "tests.upgrade.urls"
AIGATEWAY = {"TRUSTED_PROXIES": 0}
