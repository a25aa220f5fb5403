"""The entry for `OSCAR_DASHBOARD_NAVIGATION`. Settings import this, so it imports no model."""

from typing import Any

from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse
from django.utils.translation import gettext_lazy as _

SCREENS = {
    "admin:aigateway_aishopsetting_changelist": _("Overview"),
    "admin:aigateway_assistant": _("Assistant"),
    "admin:aigateway_aiproposal_changelist": _("Approvals"),
    "admin:catalogue_product_changelist": _("Write descriptions"),
    "admin:aigateway_bulk": _("Bulk runs"),
}


def may_open(user: Any, url_name: str, *args: Any) -> bool:
    """Oscar's own test knows only its dashboard's views, and raises KeyError for the admin's."""
    try:
        url = reverse(url_name)
    except NoReverseMatch:
        return False
    if not hasattr(user, "_aigateway_screens"):
        user._aigateway_screens = screens_of(user)
    return url in user._aigateway_screens


def screens_of(user: Any) -> set[str]:
    from django.contrib import admin

    request = HttpRequest()
    request.user = user
    if not admin.site.has_permission(request):
        return set()
    entries = [entry for app in admin.site.get_app_list(request) for entry in app["models"]]
    tabs = [tab for entry in entries for tab in entry.get("tabs", ())]
    return {entry["admin_url"] for entry in entries} | {tab.url for tab in tabs}


AI_MENU = {
    "label": _("AI"),
    "icon": "fas fa-robot",
    "children": [
        {"label": label, "url_name": name, "access_fn": may_open} for name, label in SCREENS.items()
    ],
}
