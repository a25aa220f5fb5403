"""The merchant's back office. It shows what the services say, and saves through the writer."""

from django.apps import apps
from django.contrib import admin

from aigateway.admin.approvals.views import Approvals
from aigateway.admin.bulk import BulkRuns
from aigateway.admin.menu import Menu
from aigateway.admin.overview.alerts import Alerts
from aigateway.admin.overview.dashboard import Overview
from aigateway.admin.providers.connections import Connections
from aigateway.admin.providers.model_list import ModelList
from aigateway.admin.providers.tiers import Tiers
from aigateway.admin.records.consumption import Consumption
from aigateway.admin.records.log import Log
from aigateway.admin.records.usage_register import Register
from aigateway.admin.screens import ModelScreen, Page
from aigateway.admin.tools.assistant import Assistant
from aigateway.admin.tools.tokens import Tokens
from aigateway.admin.tools.tool_list import Tools
from aigateway.admin.tools.tool_log import ToolCalls
from aigateway.admin.usages.try_it import TryIt
from aigateway.admin.usages.views import Usages

__all__ = ["SCREENS", "register"]

# In the order of the menu.
SCREENS: list[type[ModelScreen | Page]] = [
    Overview,
    Connections,
    ModelList,
    Tiers,
    Usages,
    TryIt,
    Assistant,
    BulkRuns,
    Approvals,
    Tools,
    Tokens,
    Consumption,
    Log,
    ToolCalls,
    Alerts,
    Register,
]


def register(site: admin.AdminSite) -> None:
    """Add the screens to `site`, before its URLs are read. A second call does nothing."""
    if not site.is_registered(Overview.model):
        Menu(site, SCREENS).install()


if apps.is_installed("django.contrib.admin"):
    register(admin.site)
