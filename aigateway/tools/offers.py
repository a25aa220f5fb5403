"""Chooses the tools that a model is offered, from the person's rights and the usage."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from aigateway.exceptions import InvalidAiArgumentError
from aigateway.models import ToolChannel
from aigateway.tools.base import Tool, ToolRisk, gather_all_risks
from aigateway.tools.context import ToolContext
from aigateway.tools.delegates import is_administrator, may_use
from aigateway.tools.registry import declared_tools
from aigateway.tools.risks import flag
from aigateway.tools.transactions import contained, tool_code
from aigateway.values import AiAudience, AiToolDefinition, validation

logger = logging.getLogger("aigateway")

Only = Iterable[Tool | type[Tool] | str] | None


@dataclass(frozen=True)
class Offer:
    """Iterating gives the definitions, so it can be passed as a request's `tools`."""

    tools: tuple[Tool, ...]

    def __iter__(self) -> Iterator[AiToolDefinition]:
        return (tool.definition for tool in self.tools)

    def __len__(self) -> int:
        return len(self.tools)

    @property
    def names(self) -> list[str]:
        return [tool.name for tool in self.tools]

    @property
    def risks(self) -> frozenset[ToolRisk]:
        return frozenset(ToolRisk(risk) for tool in self.tools for risk in tool.risks)

    @property
    def is_risky(self) -> bool:
        """Whether it gathers all three risks."""
        return gather_all_risks(self.tools)


def offer(context: ToolContext, only: Only = None) -> Offer:
    """The tools that `context` may use now, by name. It then can call no others."""
    names = names_in(only)
    made, _ = sort_out(context.refreshed(), names)
    if names and context.audience != AiAudience.ADMIN:
        warn_of_staff_tools(names, context)
    context.offered = frozenset(made.names)
    if made.is_risky and context.usage:
        flag(context.usage_id)
    return made


def warn_of_staff_tools(names: frozenset[str], context: ToolContext) -> None:
    for tool in declared_tools():
        if tool.name in names and set(tool.audiences) == {AiAudience.ADMIN}:
            message = "The tool %s is for the admin audience only, so %r never offers it."
            logger.warning(message, tool.name, context.usage_id)


def sort_out(context: ToolContext, names: frozenset[str] | None) -> tuple[Offer, dict[str, str]]:
    """The offer to a refreshed `context`, and why each other tool is not in it."""
    tools = declared_tools()
    reasons = {
        tool.name: refusal(tool, context) if names is None or tool.name in names else "not_offered"
        for tool in tools
    }
    return Offer(tuple(tool for tool in tools if not reasons[tool.name])), reasons


def refusal(tool: Tool, context: ToolContext) -> str:
    """Why a refreshed `context` is not offered `tool`, or an empty string."""
    for_admin = context.audience == AiAudience.ADMIN
    if audience_for(tool, context) not in tool.audiences:
        return "audience"
    if context.channel == ToolChannel.MCP and not tool.mcp:
        return "not_over_mcp"
    if context.user is None and context.audience != AiAudience.PUBLIC:
        return "not_signed_in"
    if for_admin and not is_administrator(context):
        return "not_staff"
    if for_admin and not may_use(context, tool.name, tool.permission):
        return "permission"
    # Where a tool also serves administrators, its permission is the one that they need.
    binding = tool.permission and AiAudience.ADMIN not in tool.audiences
    if binding and not context.has_perm(tool.permission):
        return "permission"
    return "" if is_available(tool, context_for(tool, context)) else "unavailable"


def audience_for(tool: Tool, context: ToolContext) -> AiAudience | str | None:
    """In a public usage, whoever is signed in also gets the customers' tools."""
    is_signed_in = context.audience == AiAudience.PUBLIC and context.user is not None
    return AiAudience.CUSTOMER if is_signed_in and is_for_customers(tool) else context.audience


def context_for(tool: Tool, context: ToolContext) -> ToolContext:
    """A tool that chooses its rows by audience must never see one that it did not declare."""
    audience = audience_for(tool, context)
    return context if audience == context.audience else replace(context, audience=audience)


def is_for_customers(tool: Tool) -> bool:
    return AiAudience.CUSTOMER in tool.audiences and AiAudience.PUBLIC not in tool.audiences


def needing_sign_in(names: frozenset[str] | None) -> list[Tool]:
    """Those of the tools that a visitor would get by signing in."""
    named = (tool for tool in declared_tools() if names is None or tool.name in names)
    return list(filter(is_for_customers, named))


def is_available(tool: Tool, context: ToolContext) -> bool:
    if type(tool).is_available is Tool.is_available:
        return True  # Spares a savepoint for each tool at each call.
    try:
        with tool_code(), contained(roll_back=False):
            return tool.is_available(context)
    except Exception:
        logger.exception("The tool %s could not say whether it is available.", tool.name)
        return False


def names_in(only: Only) -> frozenset[str] | None:
    if only is None:
        return None
    names = frozenset(
        str(getattr(each, "name", each)) for each in validation.sequence(only, "only")
    )
    known = [tool.name for tool in declared_tools()]
    if unknown := names.difference(known):
        close = get_close_matches(min(unknown)[:200], known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "Call declare_tool() in an app's ai.py."
        raise InvalidAiArgumentError(
            f"No installed app declares the tool {min(unknown)!r:.80}. {hint}", field="only"
        )
    return names
