"""A request to a provider's moderation model, with its own row in the log."""

from aigateway.calls import outcomes
from aigateway.calls.admission import Admission, Quote
from aigateway.calls.attempt import Attempt
from aigateway.declarations import ExternalUsage
from aigateway.models import AiConnection
from aigateway.providers import moderation, registry
from aigateway.providers.base import Endpoint
from aigateway.values import AiAudience, AiTier

# It only names the rows. It is not declared, as it has no model, budget or switch of its own.
USAGE = ExternalUsage(
    "core.guardrail_moderation",
    purpose="Has a provider's moderation model read what a person typed.",
    audience=AiAudience.SYSTEM,
    tier=AiTier.FAST,
)


async def moderate(
    checked: Admission, connection: AiConnection, endpoint: Endpoint, model: str, text: str
) -> list[str]:
    """The categories that `text` falls in. `checked` is the call that it belongs to."""
    adapter = registry.adapter_at(endpoint, model)
    request = adapter.build_moderation(endpoint, model, text)
    attempt = Attempt(checked.runtime, request, checked.deadline)
    admission = Admission(
        checked.runtime,
        USAGE,
        checked.actor,
        checked.correlation_id,
        on_behalf_of=checked.usage,
        counts_as_request=False,
    )
    # Moderation is free, and the call that it checks has passed the limits already.
    quote = Quote(connection.provider, model, checked.quote.currency, 0, connection)
    await admission.open(lambda route: quote, enforce=False)
    try:
        categories = moderation.read(adapter, await attempt.whole_body())
    except BaseException as error:
        await admission.close(outcomes.ending(error, attempt), error)
        raise
    await admission.close(outcomes.ending(None, attempt))
    return categories
