"""Alerts: what the merchant was told, and whether an e-mail left."""

from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from aigateway.admin.common import display
from aigateway.admin.screens import RecordScreen
from aigateway.models import AiAlert


class Alerts(RecordScreen):
    model = AiAlert
    label = _("Alerts")
    intro = _("Each is raised once. The overview says who receives them by e-mail.")
    actions = None
    list_display = ("created_at", "kind", "message", "email")
    list_display_links = None
    list_filter = ("kind",)
    list_per_page = 50

    @admin.display(description=_("message"))
    def message(self, alert: AiAlert) -> str:
        return alert.message

    @admin.display(description=_("e-mail"))
    def email(self, alert: AiAlert) -> str:
        if alert.emailed:
            return display.badge(_("Sent"), "good")
        if alert.next_email_at:
            waiting = display.badge(_("Not sent yet"), "warning")
            return display.stacked(waiting, _("It will be tried again."))
        return display.badge(_("Not sent"))
