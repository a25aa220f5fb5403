"""`AiActor`: the person or the system that a call is made for, to whom limits apply."""

from dataclasses import dataclass, field
from typing import Self

from aigateway.values import validation
from aigateway.values.enums import AiActorType
from aigateway.values.errors import InvalidAiArgumentError


@dataclass(frozen=True)
class AiActor:
    """Whom a call is made for. The log has only keyed hashes of `identifier` and `address`.

    A visitor's `address` is counted against the rate limits too, so dropping cookies gains nothing.
    """

    type: AiActorType
    identifier: object = field(repr=False)
    address: str | None = field(default=None, repr=False)
    # The person that a visitor or the system stands for, so that their words can be erased.
    user_id: object = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.identifier is None or not str(self.identifier).strip():
            raise InvalidAiArgumentError("An actor needs an identifier.", field="identifier")
        validation.assign(
            self,
            type=validation.member(AiActorType, self.type, "type"),
            identifier=str(self.identifier),
        )

    @classmethod
    def admin(cls, user_id: object) -> Self:
        return cls(AiActorType.ADMIN, user_id)

    @classmethod
    def customer(cls, user_id: object) -> Self:
        return cls(AiActorType.CUSTOMER, user_id)

    @classmethod
    def visitor(cls, session_or_address: str, *, address: str | None = None) -> Self:
        return cls(AiActorType.VISITOR, session_or_address, address)

    @classmethod
    def system(cls, process: str = "process") -> Self:
        return cls(AiActorType.SYSTEM, process)
