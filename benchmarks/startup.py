"""What adding the app costs a Django process: python -m benchmarks.startup"""

import compileall
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import aigateway
from benchmarks.harness import Report

# A process that is ready for its first request: its apps, admin, URLs and middleware are loaded.
SITE = """
import json, re, sys, time
started = time.perf_counter()
from django.conf import settings
extra = sys.argv[1]
ours = ["aigateway"] * (extra == "aigateway")
contrib = ["admin", "auth", "contenttypes", "messages", "sessions"]
settings.configure(
    SECRET_KEY="unused",
    ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[f"django.contrib.{app}" for app in contrib] + ours,
    MIDDLEWARE=[f"{app}.middleware.AiActorMiddleware" for app in ours],
)
from django.core.wsgi import get_wsgi_application
get_wsgi_application()
from django.contrib import admin
from django.urls import include, path, reverse
urlpatterns = [path("admin/", admin.site.urls), *(path("ai/", include(f"{a}.urls")) for a in ours)]
reverse("admin:index")
if extra:
    __import__("aigateway.services.gateway" if ours else extra)
with open("/proc/self/status") as status:
    kilobytes = int(re.search(r"VmRSS:\\s+(\\d+)", status.read())[1])
print(json.dumps([time.perf_counter() - started, kilobytes / 1024]))
"""


def start(extra):
    environment = {**os.environ, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    command = [sys.executable, "-c", SITE, extra]
    return json.loads(subprocess.check_output(command, env=environment))


def main():
    # As pip does on install, and did for LiteLLM. A checkout may not have been compiled.
    compileall.compile_dir(Path(aigateway.__file__).parent, quiet=1)
    report = Report()
    extras = ("", "aigateway", "litellm")
    rounds = [[start(extra) for extra in extras] for _ in range(6)][1:]
    bare, ours, peer = (
        [statistics.median(values) for values in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    )
    seconds = ours[0] - bare[0]
    megabytes = ours[1] - bare[1]
    met = seconds <= 0.3 and megabytes <= 25
    report.line("Adding the app", f"{seconds:.2f} s, {megabytes:.0f} MB", "0.3 s, 25 MB", met)
    report.line("Importing LiteLLM", f"{peer[0] - bare[0]:.2f} s, {peer[1] - bare[1]:.0f} MB")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
