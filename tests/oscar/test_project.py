import os
import subprocess
import sys


def test_the_extra_works_in_an_oscar_project(request, tmp_path):
    """In a process of its own, since Oscar needs other settings."""
    cases = sorted(request.path.parent.glob("*cases.py"))
    options = ["-q", "--ds=tests.oscar.settings", "-m", request.config.option.markexpr]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *cases],
        cwd=request.config.rootpath,
        env={
            **os.environ,
            "DATA_DIR": str(tmp_path),
            "PYTEST_ADDOPTS": "--tb=short -p no:cacheprovider",
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
