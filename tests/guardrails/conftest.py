import pytest

from aigateway import AiGuardrailBlockedError, AiOutputSchema, AiRequest
from aigateway.services import gateway


@pytest.fixture
def ask(provider, usage):
    def ask(schema, text="{}", **answer):
        provider.answers(text, **answer)
        if isinstance(schema, dict):
            schema = AiOutputSchema("page", {"type": "object", **schema})
        return gateway.complete(AiRequest(usage, "Write.", output_schema=schema))

    return ask


@pytest.fixture
def blocked(ask):
    def blocked(*args, **kwargs):
        with pytest.raises(AiGuardrailBlockedError) as caught:
            ask(*args, **kwargs)
        return caught.value.verdict

    return blocked
