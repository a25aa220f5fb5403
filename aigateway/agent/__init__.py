"""A bounded loop: the model calls tools until it can answer."""

from aigateway.agent.events import ToolFinished, ToolStarted
from aigateway.agent.guards import ANALYSIS_TURNS, CHAT_TURNS
from aigateway.agent.run import AgentRun, RunCompleted, RunEnding, RunEvent

__all__ = [
    "ANALYSIS_TURNS",
    "CHAT_TURNS",
    "AgentRun",
    "RunCompleted",
    "RunEnding",
    "RunEvent",
    "ToolFinished",
    "ToolStarted",
]
