"""Where `aigateway.testing` puts the adapter that stands in for all others."""

from aigateway.providers.base import Adapter

ADAPTERS: dict[str, Adapter | None] = {"scripted": None}
