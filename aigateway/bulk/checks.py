"""What is too slow to check while the apps load: reading a schema imports jsonschema."""

from typing import Any

from django.core import checks

from aigateway.bulk.declaring import declared_jobs
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.guardrails import structured


@checks.register("aigateway")
def check_jobs(**kwargs: Any) -> list[checks.CheckMessage]:
    errors: list[checks.CheckMessage] = []
    for job in declared_jobs():
        try:
            structured.has_html(job.output_schema)  # Reads the whole schema, or raises.
        except InvalidAiArgumentError as error:
            message = f"The answers of the bulk job {job.name!r} cannot be checked. {error}"
            hint = "Correct its output_schema."
            errors.append(checks.Error(message, hint=hint, id="aigateway.E120"))
    return errors
