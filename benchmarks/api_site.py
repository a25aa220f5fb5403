"""The site of `benchmarks.proxies`, with the tests' middleware and the admin installed."""

from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application

from benchmarks import harness

harness.set_up()
wsgi = get_wsgi_application()
asgi = get_asgi_application()
