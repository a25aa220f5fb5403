"""What the gateway and an adapter hand to each other."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from aigateway.values import (
    AiFinishReason,
    AiMessage,
    AiOutputSchema,
    AiProvider,
    AiToolCall,
    AiToolDefinition,
)
from aigateway.values.secret import Secret

if TYPE_CHECKING:
    import httpx

Json = dict[str, Any]


@dataclass(frozen=True)
class Endpoint:
    """A server and the key to it. `base_url` has no trailing slash."""

    provider: AiProvider
    base_url: str
    api_key: Secret | None = None
    allow_private_network: bool = False


@dataclass(frozen=True)
class WireRequest:
    """A POST of `body` to `path` under the endpoint, or a GET when there is no body.

    The key is never in `headers`. The transport runs `auth`, which may sign the request or first
    send others of its own. Without one, it sends the endpoint's key as a bearer token.
    """

    endpoint: Endpoint
    path: str
    body: bytes | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict)
    auth: "httpx.Auth | None" = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class ModelProfile:
    """What an adapter must know of a model. `least_thinking` is a `LeastThinking` or empty."""

    name: str
    context_size: int | None = None
    least_thinking: str = ""


@dataclass(repr=False)
class Prompt:
    """A request as it leaves: checked, delimited, capped, and with only this provider's options."""

    messages: Sequence[AiMessage]
    max_output_tokens: int
    system: str | None = None
    tools: Sequence[AiToolDefinition] = ()
    allow_tool_calls: bool = True
    output_schema: AiOutputSchema | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    stream: bool = False


@dataclass(repr=False)
class Answer:
    """What has been read of an answer so far. A count is None until the provider reports it.

    `text` is set when the answer ends or fails, and `tool_calls` when it ends.
    `state` is whatever JSON the provider needs back on the next turn; it returns to the adapter as
    `message.provider_state["state"]`.
    """

    text: str = ""
    tool_calls: list[AiToolCall] = field(default_factory=list)
    finish_reason: AiFinishReason = AiFinishReason.OTHER
    input_tokens: int | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int | None = None
    # False while `output_tokens` is only a running count.
    output_is_final: bool = False
    # Text, reasoning and tool arguments alike: the basis of an estimate when no count comes.
    generated_bytes: int = 0
    # Such reasoning is billed in full, and streamed as a summary or not at all.
    has_hidden_reasoning: bool = False
    request_id: str | None = None
    refusal_category: str | None = None
    refusal_detail: str | None = None
    state: Any = None

    @property
    def has_output(self) -> bool:
        """Whether the model is known to have written anything, visible or not."""
        counted = self.output_is_final and self.output_tokens
        return bool(self.generated_bytes or self.has_hidden_reasoning or counted)


class Reader(ABC):
    """Decodes the body of one successful response, however it is cut into chunks.

    Both methods raise only `AiProviderUnavailableError`, and leave in `answer` what they had read.
    """

    answer: Answer
    # Whether the provider has given a finish reason or its end marker.
    ended = False
    # Whether the stream's end marker has come. Nothing after it is read.
    complete = False

    @abstractmethod
    def feed(self, chunk: bytes) -> list[str]:
        """Return the pieces of visible text that `chunk` completes, if the answer is streamed."""

    @abstractmethod
    def close(self) -> list[str]:
        """The body has ended: finish `answer`, and return the last pieces of streamed text."""


class Adapter(ABC):
    """One wire format."""

    min_output_tokens = 1

    @abstractmethod
    def build(self, endpoint: Endpoint, model: ModelProfile, prompt: Prompt) -> WireRequest: ...

    @abstractmethod
    def reader(self, headers: Mapping[str, str], *, stream: bool) -> Reader: ...

    def stops_when_left(self, endpoint: Endpoint) -> bool:
        """Whether hanging up on a stream stops the model, and its bill."""
        return True

    def keeps_cache_long(self, options: Mapping[str, Any]) -> bool:
        """Whether `options` ask for a cache whose writes cost twice the input price."""
        return asks_for_hours(dict(options))


def asks_for_hours(value: object) -> bool:
    # Anthropic's `cache_control` and OpenAI's `prompt_cache_options` both take a `ttl`.
    if isinstance(value, dict):
        return str(value.get("ttl")).endswith("h") or asks_for_hours(list(value.values()))
    return isinstance(value, list) and any(map(asks_for_hours, value))
