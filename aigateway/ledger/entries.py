"""The values that the ledger records of a call: an `Entry` before it, an `Outcome` after."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any
from uuid import UUID

from aigateway.models import AiUsageLog
from aigateway.values import AiCallStatus, AiTokenUsage, AiVerdict
from aigateway.values.money import from_units

NO_TOKENS = AiTokenUsage()


def uuid7(milliseconds: int, tail: bytes) -> UUID:
    """A UUIDv7. SQLite reuses an integer after a rollback, so a mark could name another call."""
    bits = milliseconds << 80 | int.from_bytes(tail)
    return UUID(int=bits & ~(0xF << 76 | 0b11 << 62) | 7 << 76 | 0b10 << 62)


def new_id(now: datetime) -> UUID:
    return uuid7(int(now.timestamp() * 1000), os.urandom(10))


def shared_id(now: datetime, *parts: str) -> UUID:
    """The same id for the same `parts`, for the rest of the minute."""
    tail = hashlib.blake2b("\n".join(parts).encode(), digest_size=10).digest()
    return uuid7(int(now.timestamp()) // 60 * 60_000, tail)


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL, and every database a lone surrogate."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def verdict_rows(verdicts: Sequence[AiVerdict]) -> list[dict[str, Any]]:
    rows = [verdict.to_dict() for verdict in verdicts]
    for row in rows:
        if "details" in row:
            row["details"] = [storable(detail[:2048]) for detail in row["details"][:50]]
    return rows


@dataclass(kw_only=True)
class Entry:
    """Amounts are in units of `currency`. `counters` are those that carry the hold."""

    id: UUID
    created_at: datetime
    day: date
    usage_id: str
    actor_type: str
    actor_hash: str
    currency: str
    on_behalf_of: str = ""
    provider: str = ""
    model: str = ""
    connection_code: str = ""
    correlation_id: str = ""
    instructions_version: str = ""
    hold: int = 0
    counters: Sequence[str] = ()
    # Those and the same budgets' counters in other currencies.
    watched: list[str] = field(default_factory=list)
    deadline: datetime | None = None

    def row(self, status: AiCallStatus) -> dict[str, Any]:
        return {
            **self.total_key(status),
            "id": self.id,
            "created_at": self.created_at,
            "actor_type": self.actor_type,
            "actor_hash": self.actor_hash,
            "correlation_id": self.correlation_id,
            "instructions_version": self.instructions_version,
            "cost": 0,
            "hold": self.hold,
            "counter_keys": " ".join(self.counters),
            "deadline": self.deadline,
            "verdicts": [],
        }

    def settled_as(self, outcome: "Outcome") -> AiUsageLog:
        """The finished row, without a query."""
        amounts = {"cost": from_units(outcome.cost), "hold": from_units(self.hold)}
        return AiUsageLog(**self.row(outcome.status) | outcome.row() | amounts, count=1)

    def total_key(self, status: AiCallStatus) -> dict[str, Any]:
        return {
            "day": self.day,
            "usage_id": self.usage_id,
            "on_behalf_of": self.on_behalf_of,
            "provider": self.provider,
            "connection_code": self.connection_code,
            "model": self.model,
            "currency": self.currency,
            "status": status,
        }


@dataclass(frozen=True, repr=False)
class Transcript:
    prompt: str
    answer: str
    expires_at: datetime
    owner: str = ""
    request: str | None = None

    def row(self, log_id: UUID) -> dict[str, Any]:
        texts = {"prompt": storable(self.prompt), "answer": storable(self.answer)}
        if self.request:
            texts["request"] = storable(self.request)
        return {"log_id": log_id, "expires_at": self.expires_at, "owner": self.owner, **texts}


@dataclass
class Outcome:
    status: AiCallStatus
    reason: str = ""
    cost: int = 0
    tokens: AiTokenUsage = NO_TOKENS
    estimated: bool = False
    finish_reason: str = ""
    provider_request_id: str | None = None
    http_status: int | None = None
    latency_milliseconds: int | None = None
    verdicts: Sequence[AiVerdict] = ()
    transcript: Transcript | None = None
    # Columns of the entry that were not known when it was admitted.
    amendments: Mapping[str, str] = field(default_factory=dict)

    def sums(self) -> dict[str, int]:
        return {**vars(self.tokens), "cost": self.cost}

    def total_sums(self) -> dict[str, int]:
        """What the call adds to its day's total."""
        return {**self.sums(), "count": 1, "estimated_cost": self.cost if self.estimated else 0}

    def row(self) -> dict[str, Any]:
        request_id = (self.provider_request_id or "")[:255].replace("\0", "?")
        return {
            **self.sums(),
            **self.amendments,
            "status": self.status,
            "reason": self.reason,
            "estimated": self.estimated,
            "finish_reason": self.finish_reason,
            "provider_request_id": request_id.encode("ascii", "replace").decode(),
            "http_status": self.http_status,
            "latency_milliseconds": self.latency_milliseconds,
            "verdicts": verdict_rows(self.verdicts),
            "counter_keys": "",
        }
