"""The shop that real servers run, with everything on that is known to break a stream."""

import os

import django

from tests.settings import *  # noqa: F403
from tests.settings import MIDDLEWARE, database

database.update(NAME=os.environ["SITE_DATABASE"], ATOMIC_REQUESTS=True)
options = database.setdefault("OPTIONS", {})
if database["ENGINE"].endswith("sqlite3"):
    options["transaction_mode"] = "IMMEDIATE"
elif database["ENGINE"].endswith("postgresql"):
    options["application_name"] = os.environ["SITE_NAME"]

# From 6.1 on, the MAILERS of the tests do the same.
if django.VERSION < (6, 1):
    EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"

ROOT_URLCONF = "tests.storefront.site.urls"
CSRF_COOKIE_HTTPONLY = True
CSRF_HEADER_NAME = "HTTP_X_XSRF_TOKEN"
MIDDLEWARE = [
    "django.middleware.gzip.GZipMiddleware",
    "tests.storefront.site.urls.Dawdling",
    *MIDDLEWARE,
]
