import pickle

import pytest
from django.utils import translation

import aigateway
from aigateway import AiError, InactiveAiUsageError
from tests.calls import ask


def test_one_except_clause_catches_every_public_error():
    errors = [getattr(aigateway, name) for name in aigateway.__all__ if name.endswith("Error")]
    assert len(errors) > 10
    assert all(issubclass(error, AiError) for error in errors)


def test_an_errors_message_stays_english_for_a_french_visitor(db, usage):
    with translation.override("fr"), pytest.raises(InactiveAiUsageError) as raised:
        ask(usage)
    assert "No model is assigned" in str(raised.value)


def test_errors_survive_a_task_queue(provider, declare):
    usage = declare(max_input_characters=5)
    provider.fails(401)
    for text in ("Hi", "Far too long"):
        with pytest.raises(AiError) as raised:
            ask(usage, text)
        copy = pickle.loads(pickle.dumps(raised.value))
        assert (str(copy), vars(copy)) == (str(raised.value), vars(raised.value))
