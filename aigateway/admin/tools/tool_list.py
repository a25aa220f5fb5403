"""Tools: what the shop's apps let a model do, for whom, and at what risk."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import Permission
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aigateway import tools
from aigateway.admin.common.links import Links
from aigateway.admin.screens import Page
from aigateway.admin.tools import risks
from aigateway.mcp.tokens import permission_name
from aigateway.models import AiToolCallLog
from aigateway.values import AiAudience


def permission_labels(names: Iterable[str]) -> dict[str, str]:
    """As the form of a user or a group has them, but in the active language."""
    names = set(names)
    stored = Permission.objects.filter(codename__in=[name.partition(".")[2] for name in names])
    labels = {
        permission_name(each): label_of(each) for each in stored.select_related("content_type")
    }
    labels |= {tools.ANY_STAFF: _("Any staff member"), tools.SUPERUSER: _("Superusers only")}
    return {name: labels.get(name, name) for name in names}


def label_of(permission: Permission) -> str:
    """Django stores the names of permissions in English, and never translates them."""
    usual = {
        "add": _("Can add %(name)s"),
        "change": _("Can change %(name)s"),
        "delete": _("Can delete %(name)s"),
        "view": _("Can view %(name)s"),
    }
    kind = permission.content_type
    action = permission.codename.removesuffix(f"_{kind.model}")
    if action in usual and action != permission.codename:
        return usual[action] % {"name": kind.name}
    return _(permission.name)


@dataclass(frozen=True)
class ToolLine:
    tool: tools.Tool
    permission: str
    log_url: str

    def audiences(self) -> list[object]:
        return [each.label for each in AiAudience if each in self.tool.audiences]

    def risks(self) -> list[object]:
        return [each.label for each in tools.ToolRisk if each in self.tool.risks]


def tool_lines(listed: Iterable[tools.Tool], links: Links) -> list[ToolLine]:
    listed = sorted(listed, key=lambda tool: not tool.prefixed)  # The gateway's own come last.
    labels = permission_labels(tool.permission for tool in listed)
    return [
        ToolLine(tool, labels[tool.permission], links.to(AiToolCallLog, tool=tool.name))
        for tool in listed
    ]


class Tools(Page):
    slug = "tools"
    label = gettext_lazy("Tools")
    permissions = (
        "aigateway.view_aiusagesetting",
        "aigateway.change_aiusagesetting",
        "aigateway.view_aitoolcalllog",
        "aigateway.view_aitoken",
        "aigateway.change_aitoken",
    )

    def view(self, request: HttpRequest) -> HttpResponse:
        links = self.links(request)
        return self.render(
            request,
            "tools.html",
            intro=_(
                "What the shop's apps let an AI do. A tool runs with the rights of the person it "
                "works for, and a change always waits for approval."
            ),
            notices=risks.notices(links),
            lines=tool_lines(tools.declared_tools(), links),
        )
