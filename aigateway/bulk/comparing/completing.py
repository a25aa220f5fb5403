"""Gives a file's cases what the shop's code adds to a request: its `system`, schema and tools.

A file holds only what a person would type. Sent alone, that would test a request which the shop
never makes, so the rest is taken from one of the usage's latest stored requests.
"""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import Q

from aigateway.bulk.comparing import cases
from aigateway.ledger.entries import storable
from aigateway.models import AiCase, AiComparison, AiStoredPrompt
from aigateway.values import AiMessage, AiRequest, AiUsage, stored_requests

LATEST_READ = 20


def complete(usage: AiUsage, chosen: Sequence[AiCase]) -> None:
    """Change the cases that have only an `input`, unless no stored request will do."""
    bare = [case for case in chosen if not (case.request or case.object_id)]
    example = find_example(usage) if bare else None
    if example is None:
        return
    prompt, request = example
    for case in bare:
        asked = replace(request, messages=(AiMessage.user(case.input),), untrusted_contents=())
        case.request = storable(stored_requests.dumps(asked) or "")
        case.expires_at = prompt.expires_at


def find_example(usage: AiUsage) -> tuple[AiStoredPrompt, AiRequest] | None:
    """The latest request that adds something, and whose `system` is not one person's alone.

    A `system` may describe the customer, and their erasure would not find it in a file's cases.
    """
    ids = list(cases.replayable_calls(usage).values_list("pk", flat=True)[:LATEST_READ])
    prompts = cases.whole_prompts().filter(log_id__in=ids).order_by("-log_id")
    stored = [(each, stored_requests.loads(usage.id, each.request or "")) for each in prompts]
    for prompt, request in stored:
        owners = {each.owner for each, other in stored if other.system == request.system}
        is_personal = request.system and prompt.owner and len(owners) == 1
        if (request.system or request.output_schema or request.tools) and not is_personal:
            return prompt, request
    return None


def has_bare_cases(comparison: AiComparison) -> bool:
    return comparison.cases.filter(request="", object_id="").exists()


def has_completed_cases(comparison: AiComparison) -> bool:
    from_a_file = Q(log_id=None, comparison__job="")
    return comparison.cases.filter(from_a_file).exclude(request="").exists()
