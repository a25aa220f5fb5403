"""Everything that the gateway raises. No message holds a key, a prompt or a provider's words."""

from collections.abc import Mapping
from enum import StrEnum

from aigateway.values import AiVerdict, InactiveReason
from aigateway.values.errors import AiError as AiError
from aigateway.values.errors import InvalidAiArgumentError as InvalidAiArgumentError
from aigateway.values.secret import Secret


class UnknownAiUsageError(AiError, LookupError):
    """No installed app declares the usage."""


class AiUsageViolationError(AiError):
    """The request asks for something that its usage does not declare."""


class AiResourceInUseError(AiError):
    """A tier or a usage relies on the connection or the model."""


class InactiveAiUsageError(AiError):
    """The settings keep the usage from running."""

    def __init__(self, message: str, *, reason: InactiveReason | None = None) -> None:
        super().__init__(message)
        self.reason = reason


class AiBudgetExceededError(AiError):
    """The call would cross its usage's budget or, if `global_cap`, the shop's monthly cap.

    If `per_person`, only this actor's daily limit is in the way, for `retry_after` seconds.
    If `by_address`, that limit is shared by all who have the visitor's network address.
    """

    def __init__(
        self,
        message: str,
        *,
        global_cap: bool = False,
        per_person: bool = False,
        retry_after: int | None = None,
        by_address: bool = False,
    ) -> None:
        super().__init__(message)
        self.global_cap = global_cap
        self.per_person = per_person
        self.by_address = by_address
        self.retry_after = retry_after


class AiCostCeilingError(AiError):
    """The most that the call could cost does not fit in what is left of its task's ceiling."""


class AiRateLimitExceededError(AiError):
    """The actor has reached a limit, and may ask again in `retry_after` seconds.

    If `by_address`, the limit is shared by all who have the visitor's network address.
    """

    def __init__(
        self, message: str, *, retry_after: int | None = None, by_address: bool = False
    ) -> None:
        super().__init__(message)
        self.by_address = by_address
        self.retry_after = retry_after


class AiGuardrailBlockedError(AiError):
    """A check refused the request or the answer. Its `verdict` is not for visitors' eyes."""

    def __init__(self, verdict: AiVerdict) -> None:
        super().__init__(f"The guardrail '{verdict.guardrail}' blocked the call: {verdict.reason}.")
        self.verdict = verdict

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.verdict,), self.__dict__


class AiJurisdictionRefusedError(AiError):
    """The shop is set to "EU only", and the connection or service is outside the EU."""

    def __init__(self, message: str, *, connection: str = "") -> None:
        super().__init__(message)
        self.connection = connection


class AiKeyDecryptionError(AiError):
    """The connection's key cannot be read, from the database or from the environment."""

    def __init__(
        self, message: str, *, connection: str = "", params: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(message, params=params)
        self.connection = connection


class AiLedgerUnavailableError(AiError):
    """The call could not be written to the database, so the provider was not called."""


class ProviderFailure(StrEnum):
    """Why a provider gave no usable answer. The log keeps it as the row's reason."""

    ADDRESS_REFUSED = "address_refused"
    CONNECTION_FAILED = "connection_failed"
    CONNECTION_LOST = "connection_lost"
    TIMEOUT = "timeout"
    KEY_REJECTED = "key_rejected"
    QUOTA_SPENT = "quota_spent"
    RATE_LIMITED = "provider_rate_limit"
    MODEL_NOT_FOUND = "model_not_found"
    PRICE_EXCEEDED = "price_exceeded"
    CONTEXT_TOO_LONG = "context_too_long"
    CONTENT_FILTERED = "content_filtered"
    REQUEST_REFUSED = "request_refused"
    SERVER_ERROR = "server_error"
    MALFORMED_ANSWER = "malformed_answer"
    MALFORMED_TOOL_CALL = "malformed_tool_call"
    ANSWER_CUT = "answer_cut"
    ANSWER_TOO_LARGE = "answer_too_large"


class AiProviderUnavailableError(AiError):
    """The provider did not answer, or answered an error. Ask again only if `retryable`.

    `provider_message` is what the provider said, without the key. It can quote the prompt, so it
    is for developers and staff, and never for visitors.
    """

    connection = ""
    provider_message = ""
    # The provider's words, until the key has been taken out of them.
    undisclosed: Secret | None = None
    # Whether the server itself sent this in a 200. Before any output, that is an error status.
    inside_success = False

    def __init__(
        self,
        message: str,
        *,
        reason: ProviderFailure = ProviderFailure.SERVER_ERROR,
        retryable: bool = False,
        status_code: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.retryable = retryable
        self.status_code = status_code
        self.retry_after = retry_after
