"""The API's paths. REST framework is slow to import, so a view is loaded by its first request.

That also keeps these views out of the schema that a host generates for its own API.
"""

from typing import TYPE_CHECKING, Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, QueryDict
from django.urls import URLPattern, path
from django.utils.module_loading import import_string
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from aigateway.decorators import never_atomic

if TYPE_CHECKING:
    from aigateway.api.base import EndpointView

# By name: the path, and the view in this package.
ROUTES = {
    "connections": ("connections/", "connections.ConnectionsView"),
    "connection": ("connections/<id>/", "connections.ConnectionView"),
    "connection-test": ("connections/<id>/test/", "connections.ConnectionTestView"),
    "connection-import": ("connections/<id>/import-models/", "connections.ImportModelsView"),
    "models": ("models/", "model_list.ModelsView"),
    "model": ("models/<id>/", "model_list.ModelView"),
    "model-restore": ("models/<id>/restore/", "model_list.RestoreModelView"),
    "tiers": ("tiers/", "tiers.TiersView"),
    "tier": ("tiers/<id>/", "tiers.TierView"),
    "usage-settings": ("usage-settings/", "usages.UsageSettingsView"),
    "usage-setting": ("usage-settings/<id>/", "usages.UsageSettingView"),
    "usage-instructions": ("usage-settings/<id>/instructions/", "usages.InstructionVersionsView"),
    "shop-settings": ("shop-settings/", "shop.ShopSettingsView"),
    "register": ("register/", "register.RegisterView"),
    "register-export": ("register/export/", "register.RegisterExportView"),
    "consumption": ("consumption/", "consumption.ConsumptionView"),
    "consumption-export": ("consumption/export/", "consumption.ConsumptionExportView"),
    "consumption-month": ("consumption/month/", "consumption.MonthView"),
    "log": ("log/", "log.LogView"),
    "log-export": ("log/export/", "log.LogExportView"),
    "log-entry": ("log/<id>/", "log.LogEntryView"),
    "log-prompt": ("log/<id>/prompt/", "log.StoredPromptView"),
    "alerts": ("alerts/", "alerts.AlertsView"),
    "schema": ("schema/", "schema.SchemaView"),
}


def view_class(name: str) -> "type[EndpointView]":
    found: type[EndpointView] = import_string(f"aigateway.api.{ROUTES[name][1]}")
    return found


def patterns_for(name: str) -> list[URLPattern]:
    # The session's authentication class checks the CSRF token; the others need none.
    @never_atomic
    @login_not_required
    @csrf_exempt
    @never_cache
    def view(request: HttpRequest, **kwargs: str) -> Any:
        # No form is ever read, and an error report would print its fields, a key among them.
        request.POST = QueryDict()
        return view_class(name).as_view()(request, **kwargs)

    route = ROUTES[name][0]
    # APPEND_SLASH would answer with a redirect, which loses the body of a POST.
    return [path(route, view, name=f"api-{name}"), path(route.removesuffix("/"), view)]


urlpatterns = [pattern for name in ROUTES for pattern in patterns_for(name)]
