"""The tests' site as a server runs it: on the test's database, with `ATOMIC_REQUESTS`."""

import json
import os

from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application

database = settings.DATABASES["default"]
database.update(json.loads(os.environ["TEST_DATABASE"]), ATOMIC_REQUESTS=True)
if database["ENGINE"].endswith("sqlite3"):
    database["OPTIONS"]["transaction_mode"] = "IMMEDIATE"
settings.AIGATEWAY = {"MCP_REQUESTS_PER_DAY": 25}
settings.MIDDLEWARE = [
    "django.middleware.common.CommonMiddleware",
    *settings.MIDDLEWARE,
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
]

wsgi = get_wsgi_application()
asgi = get_asgi_application()
