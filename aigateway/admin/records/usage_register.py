"""Register: every use of AI in the shop, for an audit."""

from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy

from aigateway.admin.common import downloads
from aigateway.admin.screens import Page
from aigateway.admin.tools import risks
from aigateway.admin.usages.usage_state import UsageState
from aigateway.services import exports, register


class Register(Page):
    slug = "register"
    label = pgettext_lazy("list of AI usages", "Register")
    permissions = ("aigateway.view_aiusagesetting", "aigateway.change_aiusagesetting")

    def view(self, request: HttpRequest) -> HttpResponseBase:
        links = self.links(request)
        if file := downloads.requested(request, exports.register):
            return file
        usages = UsageState.of_all(links)
        remaining = register.earlier_prompts(usage.row for usage in usages)
        return self.render(
            request,
            "register.html",
            intro=_(
                "What the shop uses AI for, where the data goes, and how each usage stands under "
                "Article 50 of the EU AI Act. This is not legal advice."
            ),
            notices=risks.notices(links),
            tools=downloads.tools(request),
            usages=[(usage, remaining.get(usage.row.usage_id)) for usage in usages],
        )
