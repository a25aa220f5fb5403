"""The merchant's back office. It shows what the services say, and saves through the writer."""

from django.apps import apps
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from aigateway.admin.approvals.views import Approvals
from aigateway.admin.assistant.views import Assistant
from aigateway.admin.bulk import BulkRuns, GlossaryScreen
from aigateway.admin.comparing.views import Compare
from aigateway.admin.menu import Group, Menu
from aigateway.admin.overview.alerts import Alerts
from aigateway.admin.overview.dashboard import OverviewScreen
from aigateway.admin.providers.connections import Connections
from aigateway.admin.providers.model_list import ModelList
from aigateway.admin.providers.tiers import Tiers
from aigateway.admin.records.consumption import Consumption
from aigateway.admin.records.conversations import Conversations
from aigateway.admin.records.invoices import Invoices
from aigateway.admin.records.log import Log
from aigateway.admin.records.personal_data import PersonalDataScreen
from aigateway.admin.records.usage_register import Register
from aigateway.admin.tools.tokens import Tokens
from aigateway.admin.tools.tool_list import Tools
from aigateway.admin.tools.tool_log import ToolCalls
from aigateway.admin.usages.keys import Keys
from aigateway.admin.usages.try_it import TryIt
from aigateway.admin.usages.views import Usages

__all__ = ["SCREENS", "register"]

# In the order of the menu, and of each entry's tabs.
GROUPS = [
    Group("overview", _("Overview"), [OverviewScreen, Alerts]),
    Group("providers", _("Providers"), [Connections, ModelList, Tiers]),
    Group("usages", _("Usages"), [Usages, TryIt, Compare, Keys]),
    Group("assistant", _("Assistant"), [Assistant]),
    Group("approvals", _("Approvals"), [Approvals, BulkRuns, GlossaryScreen]),
    Group("tools", _("Tools"), [Tools, Tokens, ToolCalls]),
    Group(
        "records",
        _("Costs and records"),
        [Consumption, Log, Conversations, Invoices, Register, PersonalDataScreen],
    ),
]
SCREENS = [screen for group in GROUPS for screen in group.screens]


def register(site: admin.AdminSite) -> None:
    """Add the screens to `site`, before its URLs are read. A second call does nothing."""
    if not site.is_registered(OverviewScreen.model):
        Menu(site, GROUPS).install()


if apps.is_installed("django.contrib.admin"):
    register(admin.site)
