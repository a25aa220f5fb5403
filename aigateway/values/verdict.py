"""`AiVerdict`: the result of one guardrail, in a form that is safe to write to the log."""

import re
from dataclasses import dataclass
from typing import Any

from aigateway.values import validation

REASON = re.compile(r"[a-z0-9_]{0,64}")


@dataclass(frozen=True)
class AiVerdict:
    """What one check found. It is logged, so `reason` is a code and `details` quote no prompt."""

    guardrail: str
    passed: bool = True
    reason: str = ""
    details: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        validation.matching(REASON, self.reason, "reason", "is a short code in snake_case")
        validation.assign(self, details=validation.instances(str, self.details, "details"))

    def to_dict(self) -> dict[str, Any]:
        verdict: dict[str, Any] = {"guardrail": str(self.guardrail), "passed": self.passed}
        if self.reason:
            verdict["reason"] = self.reason
        if self.details:
            verdict["details"] = list(self.details)
        return verdict
