"""`AiMessage`: one turn of a conversation, in a form that suits every provider."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from io import IOBase
from typing import Any, Self, TypeVar

from django.core.files import File
from django.core.serializers.json import DjangoJSONEncoder
from django.utils.functional import Promise

from aigateway.values import validation
from aigateway.values.documents import AiDocument
from aigateway.values.enums import AiRole
from aigateway.values.errors import InvalidAiArgumentError
from aigateway.values.images import AiImage
from aigateway.values.response import AiResponse
from aigateway.values.tools import AiToolCall

Attachment = TypeVar("Attachment", AiImage, AiDocument)


@dataclass(frozen=True)
class AiMessage:
    """One turn of a conversation. Build it with one of the four class methods."""

    role: AiRole
    text: str = field(repr=False)
    images: tuple[AiImage, ...] = ()
    tool_calls: tuple[AiToolCall, ...] = field(default=(), repr=False)
    tool_call_id: str | None = None
    provider_state: dict[str, Any] | None = field(default=None, repr=False)
    documents: tuple[AiDocument, ...] = ()

    def __post_init__(self) -> None:
        validation.assign(
            self,
            role=validation.member(AiRole, self.role, "role"),
            text=validation.string(self.text, "text"),
            images=validation.instances(AiImage, self.images, "images"),
            documents=validation.instances(AiDocument, self.documents, "documents"),
            tool_calls=validation.instances(AiToolCall, self.tool_calls, "tool_calls"),
        )
        if self.provider_state is not None:
            validation.instance(dict, self.provider_state, "provider_state")
        if self.role == AiRole.TOOL:
            validation.instance(str, self.tool_call_id, "tool_call_id")
        if self.role == AiRole.USER and not self.files and not self.text.strip():
            raise InvalidAiArgumentError("A user message cannot be empty.", field="text")
        if self.images and self.role != AiRole.USER:
            raise InvalidAiArgumentError("Only a user message has images.", field="images")
        if self.documents and self.role != AiRole.USER:
            raise InvalidAiArgumentError("Only a user message has documents.", field="documents")
        if self.tool_calls and self.role != AiRole.ASSISTANT:
            raise InvalidAiArgumentError(
                "Only an assistant message has tool calls.", field="tool_calls"
            )

    @property
    def files(self) -> tuple[AiDocument | AiImage, ...]:
        return (*self.documents, *self.images)

    @classmethod
    def user(
        cls,
        text: str,
        *,
        images: Iterable[AiImage | bytes | File[Any]] = (),
        documents: Iterable[AiDocument | bytes | File[Any]] = (),
    ) -> Self:
        return cls(
            AiRole.USER,
            text,
            images=attachments(AiImage, images, "images"),
            documents=attachments(AiDocument, documents, "documents"),
        )

    @classmethod
    def assistant(cls, text: str, *, tool_calls: Iterable[AiToolCall] = ()) -> Self:
        return cls(AiRole.ASSISTANT, text, tool_calls=validation.sequence(tool_calls, "tool_calls"))

    @classmethod
    def from_response(cls, response: AiResponse) -> Self:
        """The assistant's turn, with the signed reasoning that some providers need back."""
        return cls(
            AiRole.ASSISTANT,
            response.text,
            tool_calls=response.tool_calls,
            provider_state=response.provider_state,
        )

    @classmethod
    def tool_result(cls, tool_call_id: str, result: object) -> Self:
        """Answer a tool call. A result that is not a string is sent as JSON."""
        if not isinstance(result, str | Promise):
            result = validation.json_text(result, "result", DjangoJSONEncoder)
        return cls(AiRole.TOOL, str(result), tool_call_id=tool_call_id)


def attachments(kind: type[Attachment], given: object, field: str) -> tuple[Attachment, ...]:
    if isinstance(given, File | IOBase):
        # A file is iterable too, line by line.
        raise InvalidAiArgumentError(f"{field} must be a list, not one file.", field=field)
    return tuple(attachment(kind, each) for each in validation.sequence(given, field))


def attachment(kind: type[Attachment], given: Any) -> Attachment:
    if isinstance(given, kind):
        return given
    if isinstance(given, File) or hasattr(given, "read"):
        return kind.from_file(given)
    return kind(bytes(given) if isinstance(given, bytearray | memoryview) else given)
