"""Tools that models use with a person's rights, and the queue where changes wait for approval."""

from aigateway.models import ProposalStatus, ToolChannel, ToolStatus
from aigateway.tools.approvals.actions import Action, Change, require_unchanged
from aigateway.tools.approvals.decisions import (
    Decision,
    approve,
    approve_many,
    ask_again,
    close,
    obstacle,
    queue,
    reject,
    reject_many,
)
from aigateway.tools.approvals.diffs import FieldDiff, Segment, diff, shown
from aigateway.tools.approvals.proposals import find, submit
from aigateway.tools.base import InvalidToolArguments, ReadTool, Tool, ToolRisk, WriteTool
from aigateway.tools.context import ANY_STAFF, SUPERUSER, Operator, ToolContext, ToolError
from aigateway.tools.models.declaring import declare_model_tools
from aigateway.tools.offers import Offer, offer
from aigateway.tools.registry import declare_action, declare_tool, declared_tools
from aigateway.tools.results import ToolResult
from aigateway.tools.risks import risky_usages
from aigateway.tools.running import answer, call
from aigateway.tools.upkeep import maintain
from aigateway.values.numbers import read_number

__all__ = [
    "ANY_STAFF",
    "SUPERUSER",
    "Action",
    "Change",
    "Decision",
    "FieldDiff",
    "InvalidToolArguments",
    "Offer",
    "Operator",
    "ProposalStatus",
    "ReadTool",
    "Segment",
    "Tool",
    "ToolChannel",
    "ToolContext",
    "ToolError",
    "ToolResult",
    "ToolRisk",
    "ToolStatus",
    "WriteTool",
    "answer",
    "approve",
    "approve_many",
    "ask_again",
    "call",
    "close",
    "declare_action",
    "declare_model_tools",
    "declare_tool",
    "declared_tools",
    "diff",
    "find",
    "maintain",
    "obstacle",
    "offer",
    "queue",
    "read_number",
    "reject",
    "reject_many",
    "require_unchanged",
    "risky_usages",
    "shown",
    "submit",
]
