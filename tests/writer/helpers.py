"""Short ways to make settings, and to expect the writer to refuse."""

from contextlib import contextmanager

import pytest

from aigateway import InvalidAiArgumentError, models
from aigateway.services import writer
from tests.conftest import API_KEY

SETTINGS = [
    models.AiConnection,
    models.AiModel,
    models.AiSettingsVersion,
    models.AiShopSetting,
    models.AiTierAssignment,
    models.AiUsageSetting,
]


def everything():
    return [list(model.objects.order_by("pk").values()) for model in SETTINGS]


@contextmanager
def refused(field, match=None):
    """Expect a refusal beside `field` that saves nothing."""
    before = everything()
    with pytest.raises(InvalidAiArgumentError, match=match) as refusal:
        yield refusal
    assert refusal.value.field == field
    assert refusal.value.translated().encode()
    assert everything() == before


def connect(**fields):
    defaults = {"code": "main", "title": "Main", "provider": "mistral", "api_key": API_KEY}
    return writer.save_connection(**{**defaults, **fields})


def own_server(**fields):
    defaults = {"provider": "openai_compatible", "base_url": "https://ai.example.com/v1"}
    return connect(**{**defaults, "jurisdiction": "eu", **fields})


def add_model(name="small", **fields):
    return writer.save_model(**{"provider": "mistral", "name": name, **fields})
