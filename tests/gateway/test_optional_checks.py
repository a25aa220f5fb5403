"""Which models the optional checks ask, and what they make of the answers."""

import pytest

from aigateway import AiGuardrailBlockedError
from aigateway.services import registry
from tests.calls import ask, attempt, only_row

pytest_plugins = ["aigateway.testing.plugin"]


@pytest.mark.parametrize(
    ("category", "outcome"),
    [
        *(
            (category, "AiGuardrailBlockedError")
            for category in (
                "sexual",
                "hate_and_discrimination",
                "violence_and_threats",
                "dangerous",
                "criminal",
                "selfharm",
                "jailbreaking",
            )
        ),
        *((category, "ok") for category in ("health", "financial", "law", "pii")),
    ],
)
def test_only_mistrals_safety_categories_block(scripted_ai, declare, category, outcome):
    scripted_ai.flags(category)
    if outcome == "ok":
        scripted_ai.answers("Sencha.")
    assert attempt(declare(guardrails={"mistral_moderation": "block"})) == outcome
    assert only_row(usage_id="shop.writer").verdicts[-1]["details"] == [category]
    row = only_row(usage_id="core.guardrail_moderation", on_behalf_of="shop.writer")
    assert (row.status, row.provider, row.cost) == ("succeeded", "mistral", 0)


def test_a_moderation_model_that_fails_is_a_guardrail_error(provider, route, declare, configure):
    configure(OPENAI_MODERATION_MODEL="newer")
    route("openai", tier="advanced")
    provider.fails(401)
    with pytest.raises(AiGuardrailBlockedError, match="guardrail_error"):
        ask(declare(guardrails={"openai_moderation": "block"}))
    assert [request.json["model"] for request in provider.requests] == ["newer"]
    row = only_row(usage_id="core.guardrail_moderation")
    assert (row.status, row.http_status, row.model) == ("failed", 401, "newer")


def test_the_judge_is_a_declared_usage_of_the_fast_tier(route, server, declare):
    route(name="quick")
    route(name="clever", tier="advanced")
    server.answers("ON_TOPIC")
    ask(declare(tier="advanced", guardrails={"topic": "block"}))
    assert [request.json["model"] for request in server.requests] == ["quick", "clever"]
    assert registry.get("core.guardrail_topic") in registry.all()
