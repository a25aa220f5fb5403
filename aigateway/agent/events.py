"""The events by which a streamed run reports its tool calls, so that a page can show progress."""

from dataclasses import dataclass

from aigateway.tools import ToolResult
from aigateway.values import AiToolCall


@dataclass(frozen=True, slots=True)
class ToolStarted:
    """The model wrote the call's name and arguments, and neither has been checked yet."""

    call: AiToolCall


@dataclass(frozen=True, slots=True)
class ToolFinished:
    call: AiToolCall
    result: ToolResult
