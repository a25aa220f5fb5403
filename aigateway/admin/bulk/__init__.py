"""The screens for bulk runs and the glossary, and what a shop adds to its own ModelAdmin."""

from aigateway.admin.bulk.glossary import GlossaryScreen as GlossaryScreen
from aigateway.admin.bulk.suggestions import suggest
from aigateway.admin.bulk.views import BulkRuns, bulk_action

__all__ = ["BulkRuns", "bulk_action", "suggest"]
