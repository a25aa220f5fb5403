"""Learns from its refusal that a server takes no schema and has JSON mode only, as DeepSeek's.

The refusal is free, and the answer is checked against the schema all the same. So the request is
sent again in JSON mode, and the process remembers that until the settings next change.
"""

import re
from dataclasses import replace

from aigateway.calls.plans import Plan
from aigateway.calls.routing import Route
from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure

NAMES_THE_FORMAT = re.compile(
    r"response.?format|json_schema|json_object|text\.format|structured output"
    r"|output_config\.format|outputConfig|textFormat",
    re.IGNORECASE,
)
# Such a server takes schemas, only not this one.
BLAMES_THE_SCHEMA = re.compile(r"invalid[ _](json[ _])?schema", re.IGNORECASE)


def is_needed(route: Route, plan: Plan) -> bool:
    is_structured = plan.prompt.output_schema is not None
    return is_structured and plan.target.identity in route.snapshot.json_mode_only


def can_help(plan: Plan, failure: AiProviderUnavailableError) -> bool:
    if plan.prompt.output_schema is None or plan.prompt.json_mode:
        return False
    if failure.reason != ProviderFailure.REQUEST_REFUSED:
        return False
    said = failure.provider_message or ""
    return bool(NAMES_THE_FORMAT.search(said)) and not BLAMES_THE_SCHEMA.search(said)


def replanned(plan: Plan) -> Plan:
    """The same call in JSON mode. Its hold stands, since the schema has only moved."""
    return plan.with_prompt(replace(plan.prompt, json_mode=True))


def remember(route: Route, plan: Plan) -> None:
    route.snapshot.json_mode_only.add(plan.target.identity)
