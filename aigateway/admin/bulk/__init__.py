"""The screens for bulk runs, and the admin action that starts one."""

from aigateway.admin.bulk.views import BulkRuns, bulk_action

__all__ = ["BulkRuns", "bulk_action"]
