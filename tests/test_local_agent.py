"""The agent with a real model that was trained to call tools. Run with `make test-local-models`."""

import os

import pytest

from aigateway import AiRequest, tools
from aigateway.agent import AgentRun
from aigateway.models import AiToolCallLog, AiUsageLog
from aigateway.services import writer
from tests.tools.fixtures import _tidying_is_due  # noqa: F401

pytestmark = [
    pytest.mark.local_models,
    pytest.mark.skipif("LOCAL_MODEL_URL" not in os.environ, reason="run `make test-local-models`"),
    pytest.mark.django_db(transaction=True),
]


def test_a_real_model_calls_a_tool_and_answers_from_its_result(route, declare):
    # Its chat template has no place for tools, so it reads of them in its instructions.
    route(url=os.environ["LOCAL_MODEL_URL"], capabilities=["streaming"], context_size=4096)
    usage = declare("shop.helper", audience="public", capabilities=["streaming"])
    writer.save_usage_setting(usage.id, monthly_budget="25")
    asked = []

    @tools.declare_tool(audiences=["public"])
    def shop_stock(tea: str):
        """Tells how many tins of a tea are left."""
        asked.append(tea.lower())
        return {"tins_left": 4172}

    question = "How many tins of sencha are left?"
    options = {"openai_compatible": {"temperature": 0}}
    request = AiRequest(usage, question, max_output_tokens=80, provider_options=options)
    run = AgentRun(request, tools=[shop_stock], max_turns=2)
    list(run.stream())

    print([(response.text, response.tool_calls) for response in run.responses])
    assert asked == ["sencha"]
    # Only the tool knows the figure.
    assert "4172" in run.text.replace(",", "")
    assert AiToolCallLog.objects.get().status == "succeeded"
    assert AiUsageLog.objects.filter(status="succeeded").count() == run.turns
