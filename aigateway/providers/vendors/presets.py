"""Providers that speak plain Chat Completions, and so need little more than an address."""

from aigateway.providers.description import IN_EU
from aigateway.providers.formats.chat import ChatAdapter
from aigateway.values import AiProvider


class Preset(ChatAdapter):
    # The reserved names cover these servers' dialects, so any other option may pass.
    allowed_options = None


class ScalewayAdapter(Preset):
    name = AiProvider.SCALEWAY
    label = AiProvider.SCALEWAY.label
    base_url = "https://api.scaleway.ai/v1"
    hosts = {"api.scaleway.ai": IN_EU}


class OvhcloudAdapter(Preset):
    name = AiProvider.OVHCLOUD
    label = AiProvider.OVHCLOUD.label
    base_url = "https://oai.endpoints.kepler.ai.cloud.ovh.net/v1"
    hosts = {"oai.endpoints.kepler.ai.cloud.ovh.net": IN_EU}


class AlbertAdapter(Preset):
    name = AiProvider.ALBERT
    label = AiProvider.ALBERT.label
    base_url = "https://albert.api.etalab.gouv.fr/v1"
    hosts = {"albert.api.etalab.gouv.fr": IN_EU}
    output_cap_field = "max_completion_tokens"


class TheliaAdapter(Preset):
    name = AiProvider.THELIA_AI
    label = AiProvider.THELIA_AI.label
