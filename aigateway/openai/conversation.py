"""Builds the gateway's messages from those of either of OpenAI's two formats."""

import base64
from dataclasses import dataclass, field, replace

from aigateway.openai.errors import invalid, unsupported
from aigateway.openai.fields import Fields, naming
from aigateway.values import AiDocument, AiImage, AiMessage, AiRole, AiToolCall
from aigateway.values.tools import read_arguments

# Each file is opened as it is read, so this comes before the gateway's own, lower limits.
MAX_FILES = 100
MAX_TOOL_CALLS = 128
# Texts, files and tool calls, in all of a request's messages.
MAX_PIECES = 10_000
INLINE = "Send the file itself, as a data: URL in base64. The gateway fetches and stores none."


@dataclass
class Content:
    texts: list[str] = field(default_factory=list)
    images: list[AiImage] = field(default_factory=list)
    documents: list[AiDocument] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


class ConversationBuilder:
    def __init__(self) -> None:
        self.instructions: list[str] = []
        self.messages: list[AiMessage] = []
        self.files = 0
        self.pieces = 0

    @property
    def system(self) -> str | None:
        return "\n\n".join(filter(None, self.instructions)) or None

    def ask_instructions_if_alone(self) -> None:
        """OpenAI answers a system message by itself, where other providers need a user's."""
        if not self.messages and self.system:
            with naming("messages"):
                self.messages.append(AiMessage.user(self.system))
            self.instructions = []

    def add_message(self, message: Fields) -> None:
        role = message.need("role", str)
        if role == "user":
            content = self.content(message, "content", takes_files=True)
            with naming(message.param("content")):
                self.messages.append(
                    AiMessage.user(content.text, images=content.images, documents=content.documents)
                )
        elif role == "assistant":
            text = self.content(message, "content").text
            self.add_to_answer(text or message.get("refusal", str) or "")
        elif role in ("system", "developer"):
            self.instructions.append(self.content(message, "content").text)
        else:
            raise invalid(message.param("role"), "is not a role that the gateway knows.")

    def add_tool_call(self, call_id: str, function: Fields) -> None:
        self.count_piece(function)
        arguments = read_arguments(function.get("arguments", str) or "")
        with naming(function.path):
            call = AiToolCall(call_id, function.need("name", str), arguments)
        self.add_to_answer("", call)
        if len(self.messages[-1].tool_calls) > MAX_TOOL_CALLS:
            raise invalid(function.path, f"is past the {MAX_TOOL_CALLS} tool calls of one turn.")

    def add_tool_result(self, call_id: str, result: Fields, name: str) -> None:
        self.messages.append(AiMessage.tool_result(call_id, self.content(result, name).text))

    def count_piece(self, piece: Fields) -> None:
        self.pieces += 1
        if self.pieces > MAX_PIECES:
            raise invalid(piece.path, f"is past the {MAX_PIECES} parts and calls of one request.")

    def add_to_answer(self, text: str, *calls: AiToolCall) -> None:
        """A turn's text and its calls may come back as several items, in either order."""
        if not (text or calls):
            return
        turn = self.messages[-1] if self.messages else None
        if turn is None or turn.role != AiRole.ASSISTANT or (text and turn.text):
            self.messages.append(AiMessage.assistant(text, tool_calls=calls))
            return
        calls = (*turn.tool_calls, *calls)
        self.messages[-1] = replace(turn, text=turn.text or text, tool_calls=calls)

    def content(self, owner: Fields, name: str, *, takes_files: bool = False) -> Content:
        if isinstance(owner.raw(name), str):
            return Content([owner.need(name, str)])
        content = Content()
        for part in owner.children(name):
            self.count_piece(part)
            kind = part.need("type", str)
            if kind in ("text", "input_text", "output_text"):
                content.texts.append(part.need("text", str))
            elif kind == "refusal":
                content.texts.append(part.need("refusal", str))
            elif takes_files:
                self.add_file(content, part, kind)
            else:
                raise unsupported(part.path, "Only a user's message holds anything but text.")
        return content

    def add_file(self, content: Content, part: Fields, kind: str) -> None:
        self.files += 1
        if self.files > MAX_FILES:
            raise invalid(part.path, f"is past the {MAX_FILES} files of one request.")
        with naming(part.path):
            if kind == "image_url":
                content.images.append(AiImage(file_in(part.child("image_url"), "url")))
            elif kind == "input_image":
                content.images.append(AiImage(file_in(part, "image_url")))
            elif kind == "file":
                content.documents.append(AiDocument(file_in(part.child("file"), "file_data")))
            elif kind == "input_file":
                content.documents.append(AiDocument(file_in(part, "file_data")))
            else:
                raise unsupported(part.path, "A message holds text, images and PDFs.")


def file_in(part: Fields, name: str) -> bytes:
    for reference in ("file_id", "file_url"):
        if part.raw(reference):
            raise unsupported(part.param(reference), INLINE)
    written = part.need(name, str).strip()
    if written[:5].lower() == "data:":
        written = written.partition(",")[2]
    elif "://" in written[:16]:
        raise unsupported(part.param(name), INLINE)
    try:
        return base64.b64decode(written)
    except ValueError:
        raise invalid(part.param(name), "is not valid base64.") from None
