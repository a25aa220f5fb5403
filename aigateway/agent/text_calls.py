"""Tool calls in plain text, for a model that has no native ones."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from uuid import uuid4

from aigateway.tools.plain import as_json
from aigateway.values import AiMessage, AiRole, AiToolCall, AiToolDefinition

INSTRUCTIONS = """\
You can call the tools below. To call one, reply with exactly this JSON object, and not a word \
before or after it:
{"tool": "<name>", "arguments": {<its arguments>}}
Its result comes in the next message. When you need no tool, answer in plain words."""

# Models fence their JSON whatever they are told.
FENCE = r"\s*+(?:```(?i:json)?\s*+)?"
OPENS_OBJECT = re.compile(FENCE + r"(?=\{)")
MAY_YET_OPEN = re.compile(FENCE + r"|\s*+(?:`{1,2}|```(?i:j|js|jso))")
OPENS_CALL = re.compile(r"""\{\s*+(["']?)(tool|arguments)\1\s*+:""")
CLOSES = re.compile(r"\s*+(?:```\s*+)?")


class BrokenCall(Exception):
    """Meant as a call, but cut short or malformed: neither to run nor to show."""


def described(system: str | None, tools: Iterable[AiToolDefinition]) -> str:
    lines = [
        as_json({"name": t.name, "description": t.description, "arguments": t.input_schema})
        for t in tools
    ]
    return "\n\n".join(filter(None, [system, INSTRUCTIONS, "\n".join(lines)]))


def spelled_out(messages: Iterable[AiMessage]) -> list[AiMessage]:
    """The conversation with its calls as the model's words, and their results as the user's."""
    turns: list[AiMessage] = []
    for message in messages:
        if message.tool_calls:
            calls = [
                as_json({"tool": c.name, "arguments": c.arguments}) for c in message.tool_calls
            ]
            text = "\n".join(filter(None, [message.text, *calls]))
            message = replace(message, text=text, tool_calls=())
        elif message.role == AiRole.TOOL:
            message = AiMessage.user(message.text)
        # Many chat templates want the two roles to take turns.
        if turns and turns[-1].role == message.role == AiRole.USER:
            last = turns.pop()
            text, images = f"{last.text}\n\n{message.text}", last.images + message.images
            message = AiMessage.user(text, images=images)
        turns.append(message)
    return turns


def call_in(text: str) -> AiToolCall | None:
    """The call that `text` wholly is, or None for words. Raises `BrokenCall`."""
    if not (opening := OPENS_OBJECT.match(text)):
        return None
    try:
        value, end = json.JSONDecoder().raw_decode(text, opening.end())
        if "tool" not in value or value.keys() - {"tool", "arguments"}:
            return None
        if not CLOSES.fullmatch(text, end):
            if OPENS_CALL.match(text[end:].lstrip(", \t\r\n")):
                raise BrokenCall
            return None
        return AiToolCall(uuid4().hex[:9], value["tool"], value.get("arguments") or {})
    except (ValueError, RecursionError):
        if OPENS_CALL.match(text, opening.end()):
            raise BrokenCall from None
        return None


class CallFilter:
    """Holds a streamed answer back for as long as it may turn out to be a call."""

    def __init__(self) -> None:
        self.held: list[str] = []
        self.is_words = self.is_object = False

    def let_through(self, piece: str) -> str:
        if self.is_words:
            return piece
        self.held.append(piece)
        if self.is_object or not piece.strip():
            return ""
        text = "".join(self.held)
        self.is_object = bool(OPENS_OBJECT.match(text))
        if self.is_object or MAY_YET_OPEN.fullmatch(text):
            return ""
        self.is_words, self.held = True, []
        return text

    def rest(self) -> str:
        text = "".join(self.held)
        try:
            return "" if call_in(text) else text
        except BrokenCall:
            return ""
