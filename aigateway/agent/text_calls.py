"""Tool calls in plain text.

A model without native calls is asked to write them so. One that has them sometimes does anyway, in
the form that it was trained on, when its server fails to pick the call out.
"""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import product
from typing import Any
from uuid import uuid4

from aigateway.providers import wire
from aigateway.tools.plain import as_json
from aigateway.values import AiMessage, AiRole, AiToolCall, AiToolDefinition
from aigateway.values.tools import INVALID_JSON, read_arguments, read_tool_name

# Small models follow this best: the tools in the form that they were trained on, and the form of
# the reply last.
INSTRUCTIONS = """\
You have access to the following tools:
<tools>
%s
</tools>

To call a tool, reply with exactly this JSON object, and not a word before or after it:
{"tool": "tool_name", "arguments": {"argument1": "value1", "argument2": "value2"}}
Its result comes in the next message. When you need no tool, answer in plain words."""

# What the usual chat templates put before a call.
MARKERS = ("<tool_call>", "[tool_calls]", "<|python_tag|>")
NAME_KEYS = ("tool", "name")
ARGUMENT_KEYS = ("arguments", "parameters")
KEYS = (*NAME_KEYS, *ARGUMENT_KEYS, "type", "id", "function")
# Every way that a call can start, in lower case and without white space.
OPENINGS = MARKERS + tuple(
    f"{fence}{bracket}{{{quote}{key}{quote}:"
    for fence, bracket, quote, key in product(
        ("", "```", "```json"), ("", "["), ('"', "'", ""), KEYS
    )
)
# What may stand before, between and after calls. Models fence their JSON whatever they are told.
WRAPPING = re.compile(
    "(?:" + "|".join([r"[\s,;]", "```(?:json)?", "</tool_call>", *map(re.escape, MARKERS)]) + ")*+",
    re.IGNORECASE,
)
# The start of what can only have been meant as a call.
CERTAIN_OPENING = re.compile(r"""\[?\s*+\{\s*+(["']?)(tool|arguments)\1\s*+:""")
NAMED_OPENING = re.compile(r"""\[?\s*+\{\s*+(["']?)name\1\s*+:\s*+["']([\w-]+)""")


class BrokenCall(Exception):
    """Meant as a call, but cut short or malformed: neither to run nor to show."""


def described(system: str | None, tools: Iterable[AiToolDefinition]) -> str:
    lines = [
        as_json({"name": t.name, "description": t.description, "parameters": t.input_schema})
        for t in tools
    ]
    return "\n\n".join(filter(None, [system, INSTRUCTIONS % "\n".join(lines)]))


def spelled_out(messages: Iterable[AiMessage]) -> list[AiMessage]:
    """The conversation with its calls as the model's words, and their results as the user's."""
    turns: list[AiMessage] = []
    for message in messages:
        if message.tool_calls:
            calls = [
                as_json({"tool": c.name, "arguments": c.arguments}) for c in message.tool_calls
            ]
            text = "\n".join(filter(None, [message.text, *calls]))
            message = replace(message, text=text, tool_calls=(), provider_state=None)
        elif message.role == AiRole.TOOL:
            message = AiMessage.user(message.text)
        # Many chat templates want the two roles to take turns.
        if turns and turns[-1].role == message.role == AiRole.USER:
            last = turns.pop()
            message = AiMessage.user(
                f"{last.text}\n\n{message.text}",
                images=last.images + message.images,
                documents=last.documents + message.documents,
            )
        turns.append(message)
    return turns


def calls_in(text: str, names: Collection[str]) -> list[AiToolCall]:
    """The calls that `text` wholly is, or none for words. `names` are the tools on offer.

    Prose is never a call, since it may quote one that a stranger wrote.

    Raises:
        BrokenCall: It starts as a call, and cannot be read to its end.
    """
    start = squeezed(text)
    if not start.startswith(OPENINGS):
        return []
    is_marked = start.startswith(MARKERS)
    decoder = json.JSONDecoder(strict=False)
    entries: list[Any] = []
    position = after_wrapping(text, 0)
    while position < len(text):
        try:
            value, end = decoder.raw_decode(text, position)
        except (ValueError, RecursionError):
            if is_marked or opens_call(text[position:], names):
                raise BrokenCall from None
            return []
        entries += map(unwrapped, value if isinstance(value, list) else [value])
        position = after_wrapping(text, end)
    if entries and all(is_call(entry, names) for entry in entries):
        return [as_call(entry) for entry in entries]
    if is_marked or any(str(wire.dig(entry, "tool")) in names for entry in entries):
        raise BrokenCall
    return []


def squeezed(text: str) -> str:
    return "".join(text.split()).lower()


def after_wrapping(text: str, position: int) -> int:
    wrapping = WRAPPING.match(text, position)
    return wrapping.end() if wrapping else position


def opens_call(text: str, names: Collection[str]) -> bool:
    named = NAMED_OPENING.match(text)
    return bool(CERTAIN_OPENING.match(text) or (named and named[2] in names))


def unwrapped(entry: Any) -> Any:
    """Chat Completions keeps a call's name and arguments under "function"."""
    inner = wire.dig(entry, "function")
    return inner if isinstance(inner, dict) else entry


def is_call(entry: Any, names: Collection[str]) -> bool:
    """An answer in JSON may have a "name" or a "tool" of its own, and stays an answer."""
    if not isinstance(entry, dict) or entry.keys() - set(KEYS):
        return False
    if "arguments" in entry and entry.keys() & NAME_KEYS:
        return True
    return read_tool_name(str(entry.get("tool", entry.get("name")))) in names


def as_call(entry: dict[str, Any]) -> AiToolCall:
    name = entry.get("tool", entry.get("name"))
    written = entry.get("arguments", entry.get("parameters"))
    arguments = read_arguments(json.dumps(written))
    if not isinstance(name, str) or INVALID_JSON in arguments:
        raise BrokenCall
    return AiToolCall(uuid4().hex[:9], read_tool_name(name), arguments)


class CallFilter:
    """Holds a streamed answer back for as long as it may turn out to be a call."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self.held: list[str] = []
        self.is_words = False
        self.opens_as_call = False

    def let_through(self, piece: str) -> str:
        if self.is_words:
            return piece
        self.held.append(piece)
        if self.opens_as_call or not piece.strip():
            return ""
        text = "".join(self.held)
        start = squeezed(text)
        self.opens_as_call = start.startswith(OPENINGS)
        if self.opens_as_call or any(opening.startswith(start) for opening in OPENINGS):
            return ""
        self.is_words = True
        self.held = []
        return text

    def rest(self) -> str:
        text = "".join(self.held)
        try:
            return "" if calls_in(text, self.names) else text
        except BrokenCall:
            return ""
