from dataclasses import dataclass

from aigateway import declare_usage, tools
from aigateway.bulk import declare_bulk_job
from tests.upgrade.models import Tea

titles = declare_usage("upgrade.titles", purpose="Suggests titles.", audience="system", tier="fast")
declare_usage(
    "upgrade.chat",
    purpose="Answers visitors.",
    audience="public",
    tier="fast",
    capabilities=["streaming"],
    transparency="interactive",
)
copywriter = declare_usage(
    "upgrade.copywriter",
    purpose="Describes teas.",
    audience="admin",
    tier="fast",
    capabilities=["structured_output"],
    transparency="generative",
)
tools.declare_model_tools(Tea, read=["name", "price"], write=["price"], mcp=True)


@dataclass
class Description:
    description: str


descriptions = declare_bulk_job(
    "upgrade.descriptions",
    usage=copywriter,
    queryset=Tea.objects.filter(description=""),
    prompt=lambda tea: f"Describe [{tea.name}].",
    output_schema=Description,
    fields=["description"],
    provenance_field="provenance",
    permission="upgrade.change_tea",
    concurrency=1,
)
