"""The tests' site as a server runs it, with what is known to break an API or a stream."""

import json
import os

from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application

from aigateway import declare_usage

database = settings.DATABASES["default"]
database.update(json.loads(os.environ["TEST_DATABASE"]), ATOMIC_REQUESTS=True)
settings.MIDDLEWARE = [
    "django.middleware.gzip.GZipMiddleware",
    "django.middleware.common.CommonMiddleware",
    *settings.MIDDLEWARE,
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
]

wsgi = get_wsgi_application()
asgi = get_asgi_application()

declare_usage(
    "shop.writer",
    purpose="Writes about tea.",
    audience="system",
    tier="fast",
    capabilities=["streaming", "tools", "structured_output"],
)
