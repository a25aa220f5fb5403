import os
import subprocess
import sys

import pytest
from django.db import connection


@pytest.mark.skipif(connection.vendor != "sqlite", reason="The theme is the same on any database.")
def test_the_screens_work_under_unfold(request):
    """In a process of its own, since the theme replaces the admin site when Django starts."""
    arguments = ["-q", "--ds=tests.admin.unfold_settings", "tests/admin/unfold_cases.py"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *arguments],
        cwd=request.config.rootpath,
        env={**os.environ, "PYTEST_ADDOPTS": "--tb=short -p no:cacheprovider"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
