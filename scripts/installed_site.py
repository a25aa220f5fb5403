"""Run by check-install in the new project, after the call in the README. No extra is installed."""

import pkgutil
import re
import sys
from importlib import import_module

import django
from django.contrib.auth.models import User
from django.contrib.staticfiles import finders
from django.test import Client
from django.utils import translation

import aigateway
from aigateway.admin import SCREENS
from aigateway.models import AiUsageLog

# Each is loaded only by those who have what it is for.
OPTIONAL = (
    "aigateway.agent.console_screen",
    "aigateway.api.openapi",
    "aigateway.bulk.tasks",
    "aigateway.calls.pdfs",
    "aigateway.contrib.oscar",
    "aigateway.jinja2",
    "aigateway.mcp.oauth.server",
    "aigateway.providers.vendors.aws_auth",
    "aigateway.testing.plugin",
    "aigateway.tools.console.sql.grammar",
    "aigateway.tools.console.sql.rewriting",
)

assert aigateway.__file__.startswith(sys.prefix), aigateway.__file__
found = pkgutil.walk_packages(aigateway.__path__, "aigateway.")
core = [module.name for module in found if not module.name.startswith(OPTIONAL)]
broken = {}
for name in core:
    try:
        import_module(name)
    except ImportError as error:
        broken[name] = str(error)
assert not broken, broken

entry = AiUsageLog.objects.get()
assert (entry.status, entry.cost > 0) == ("succeeded", True), vars(entry)

client = Client(headers={"host": "localhost"})
client.force_login(User.objects.create_superuser("ada"))
seen = {}
waiting = ["/admin/aigateway/"]
while waiting:
    url = waiting.pop()
    if (kind := re.sub(r"/[0-9a-f-]+/", "/*/", url)) not in seen:
        response = client.get(url, follow=True)
        seen[kind] = response
        assert response.status_code == 200, (url, response.status_code)
        html = response.getvalue().decode()
        waiting += re.findall(r'href="(/admin/aigateway/[^"?#]*)', html)
        for name in re.findall(r'"/static/([^"]+)"', html):
            assert finders.find(name), name
assert len(seen) > len(SCREENS), list(seen)
assert "shop.titles" in seen["/admin/aigateway/aiusagelog/*/change/"].text
assert client.get("/ai/api/log/").status_code == 200

with translation.override("fr"):
    assert translation.gettext("AI") == "IA"

print(f"{len(core)} modules and {len(seen)} admin pages on Django {django.__version__}")
