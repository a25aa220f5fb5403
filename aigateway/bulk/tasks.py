"""The task that works on a bulk run. Import it only where the Tasks API has a backend."""

from importlib import import_module

from aigateway.bulk import background

backported = any(
    kind.__module__.startswith("django_tasks.") for kind in background.backend_classes()
)
task = import_module("django_tasks" if backported else "django.tasks").task


@task  # type: ignore[untyped-decorator]
def work_on_run(run_id: int) -> None:
    background.work_on(run_id)
