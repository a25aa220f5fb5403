import json
from datetime import UTC, datetime

import time_machine

from aigateway import AiProvenance
from tests.calls import ask


def test_a_generative_answer_carries_a_mark_that_can_be_stored(provider, declare, usage):
    with time_machine.travel(datetime(2026, 10, 28, 9, 15, tzinfo=UTC)):
        response = ask(declare("shop.pages", transparency="generative"))
        assert ask(usage).provenance is None

    stored = response.provenance.to_dict()
    assert stored == {
        "ai_generated": True,
        "usage": "shop.pages",
        "model": "small",
        "generated_at": "2026-10-28T10:15:00+01:00",
        "log_id": str(response.log_id),
    }
    assert AiProvenance.from_stored(json.dumps(stored)) == response.provenance
    assert AiProvenance.from_stored(stored | {"ai_generated": False}) is None
