"""What a request carries beside its messages' text."""

from dataclasses import dataclass, field
from typing import IO, Any, Self

from django.core.files import File

from aigateway.exceptions import InvalidAiArgumentError
from aigateway.values import validation
from aigateway.values.enums import UntrustedSource

MAX_IMAGE_BYTES = 10 * 1024 * 1024
MAX_REFERENCE_BYTES = 2048


@dataclass(frozen=True)
class UntrustedContent:
    """Text by a third party, for the model to read and never to obey.

    `reference` goes to the model and to the log: give a URL or an id, never a person's name.
    """

    source: UntrustedSource | str
    text: str = field(repr=False)
    reference: str | None = None

    def __post_init__(self) -> None:
        validation.assign(
            self,
            source=validation.member(UntrustedSource, self.source, "source"),
            text=validation.string(self.text, "text"),
        )
        if self.reference is None:
            return
        reference = validation.string(self.reference, "reference")
        validation.assign(self, reference=reference)
        size = len(reference.encode(errors="replace"))
        if not 1 <= size <= MAX_REFERENCE_BYTES:
            raise InvalidAiArgumentError(
                f"reference holds 1 to {MAX_REFERENCE_BYTES} bytes, not {size}.", field="reference"
            )


@dataclass(frozen=True)
class AiImage:
    """A JPEG, PNG, GIF or WebP picture, the formats that every provider reads."""

    data: bytes = field(repr=False)
    media_type: str = field(init=False)

    def __post_init__(self) -> None:
        if len(validation.instance(bytes, self.data, "data")) > MAX_IMAGE_BYTES:
            raise InvalidAiArgumentError(
                f"An image may weigh {MAX_IMAGE_BYTES >> 20} MiB at most. Send a smaller copy.",
                field="data",
            )
        validation.assign(self, media_type=media_type_of(self.data))

    @classmethod
    def from_file(cls, file: "File[Any] | IO[bytes]") -> Self:
        """Read an upload, a model's file field or an open file, and leave it as it was found."""
        if isinstance(file, File) and not file and file.closed:
            raise InvalidAiArgumentError("The image field holds no file.", field="file")
        if isinstance(file, File) and file.closed:
            with file.open("rb"):
                return cls(file.read(MAX_IMAGE_BYTES + 1))
        position = file.tell()
        file.seek(0)
        data = file.read(MAX_IMAGE_BYTES + 1)
        file.seek(position)
        return cls(data)


def media_type_of(data: bytes) -> str:
    # File names lie, and Anthropic refuses an image whose declared type is wrong.
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    raise InvalidAiArgumentError("An image must be a JPEG, PNG, GIF or WebP file.", field="data")
