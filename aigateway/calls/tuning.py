"""Learns from its refusal that a model takes no `temperature`, or no such `reasoning`.

Adapters leave both out for the models that they know, but a deployment may have any name. The
refusal is free, so the request is sent again without what it names.
"""

import re
from dataclasses import replace

from aigateway.calls.plans import Plan
from aigateway.exceptions import AiProviderUnavailableError, ProviderFailure
from aigateway.values import AiReasoning

NAMES_TEMPERATURE = re.compile(r"temperature", re.IGNORECASE)
NAMES_REASONING = re.compile(r"reasoning|effort|think", re.IGNORECASE)


def without_what_was_refused(plan: Plan, failure: AiProviderUnavailableError) -> Plan | None:
    """The same call under the same hold, or None if the failure has another cause."""
    if failure.reason != ProviderFailure.REQUEST_REFUSED:
        return None
    said = failure.provider_message or ""
    if plan.prompt.temperature is not None and NAMES_TEMPERATURE.search(said):
        lighter = plan.with_prompt(replace(plan.prompt, temperature=None))
    elif NAMES_REASONING.search(said):
        lighter = plan.with_prompt(replace(plan.prompt, reasoning=AiReasoning.LEAST))
    else:
        return None
    return None if lighter.wire.body == plan.wire.body else lighter
