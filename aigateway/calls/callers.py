"""Checks a request against its usage's declaration, and works out who it is made for."""

from collections.abc import Collection

from django.http import HttpRequest

from aigateway import actors
from aigateway.calls.runtime import Runtime
from aigateway.declarations import get_usage
from aigateway.exceptions import AiUsageViolationError
from aigateway.ledger import database
from aigateway.values import AiActor, AiActorType, AiCapability, AiRequest, AiUsage, validation


def check_request(
    request: AiRequest, *, stream: bool, optional: Collection[AiCapability] = ()
) -> AiUsage:
    usage = get_usage(validation.instance(AiRequest, request, "request").usage_id)
    if AiCapability.EMBEDDINGS in usage.capabilities:
        raise AiUsageViolationError(
            f"The usage {usage.id!r} makes embeddings. Call gateway.embed()."
        )
    needed = request.capabilities | ({AiCapability.STREAMING} if stream else set())
    check_capabilities(usage, needed.difference(optional))
    return usage


def check_capabilities(usage: AiUsage, needed: Collection[AiCapability]) -> None:
    for capability in sorted(needed):
        if capability not in usage.capabilities:
            raise AiUsageViolationError(
                f"The request needs {capability}, but usage {usage.id!r} does not declare that. "
                f"Add AiCapability.{capability.name} to its capabilities."
            )


async def actor_for(
    usage: AiUsage, actor: AiActor | None, request: HttpRequest | None, runtime: Runtime
) -> AiActor:
    if actor and actor.type == AiActorType.ADMIN and usage.faces_the_public:
        raise AiUsageViolationError(
            f"An administrator cannot be the actor of {usage.id!r}, which faces the public. "
            "Leave actor out, or pass a visitor or a customer."
        )
    if actor or request is None:
        return actor or actors.SYSTEM
    with database.outage_as_ai_error():
        return await runtime.blocking(lambda: actors.actor_of(request, usage))
