"""The gateway's own screens, with the little that differs in Oscar's dashboard."""

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse
from oscar.core.loading import get_class, get_model

from aigateway.admin.approvals import views as approvals
from aigateway.admin.assistant import views as assistant
from aigateway.admin.bulk import views as bulk
from aigateway.admin.common.links import Links
from aigateway.admin.screens import Screen
from aigateway.contrib.oscar.chat import ShopChat
from aigateway.models import AiProposal
from aigateway.services.explainer import explain_to_visitor
from aigateway.tools import ToolContext, declared_tools
from aigateway.tools.delegates import may_use
from aigateway.values import AiAudience

Product = get_model("catalogue", "Product")
StockRecord = get_model("partner", "StockRecord")
may_open = get_class("dashboard.nav", "default_access_fn")


class DashboardLinks(Links):
    """What the dashboard has no page for is in Django's admin, for those who may enter it."""

    def to(self, model: type[Model], key: object = None, view: str = "", **query: object) -> str:
        if model is AiProposal and not view:
            return super().to(model, key, view, **query)
        if model is Product:
            return self.to_product(key)
        if model is StockRecord:
            records = StockRecord._default_manager.filter(pk=key)
            products = records.values_list("product", flat=True)
            return self.to_product(products.first())
        if admin.site.has_permission(self.request):
            return Links(admin.site, self.request).to(model, key, view, **query)
        return ""

    def to_product(self, key: object) -> str:
        name = "dashboard:catalogue-product"
        return reverse(name, args=[key]) if key and may_open(self.request.user, name, [key]) else ""


class InDashboard(Screen):
    def links(self, request: HttpRequest) -> Links:
        return DashboardLinks(self.admin_site, request)


class Approvals(InDashboard, approvals.Approvals):
    views = ("changelist", "change")  # type: ignore[assignment]


class BulkRuns(InDashboard, bulk.BulkRuns):
    pass


class AssistantChat(ShopChat, assistant.AssistantChat):
    tools = None

    def check_access(self) -> None:
        """The screen has checked it already, and lets in partners too."""

    def explain(self, error: Exception) -> str:
        # The staff's explanation names the shop's connections and settings.
        is_staff = getattr(self.request.user, "is_staff", False)
        return super().explain(error) if is_staff else explain_to_visitor(error)


class Assistant(InDashboard, assistant.Assistant):
    chat_class = AssistantChat

    def has_permission(self, request: HttpRequest) -> bool:
        """Oscar's permissions are enough: it opens for whoever has one of Oscar's tools."""
        person = ToolContext(user=request.user)
        return super().has_permission(request) or any(
            may_use(person, tool.name, tool.permission)
            for tool in declared_tools()
            if tool.name.startswith("oscar_") and AiAudience.ADMIN in tool.audiences
        )
