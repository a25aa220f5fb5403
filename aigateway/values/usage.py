"""`AiUsage`: one declared use of AI. Settings, budgets and the log all refer to a usage."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from django.utils.functional import Promise

from aigateway.values import validation
from aigateway.values.enums import (
    AiAudience,
    AiCapability,
    AiTier,
    AiTransparency,
    CoreGuardrail,
    GuardrailMode,
)
from aigateway.values.errors import InvalidAiArgumentError

USAGE_ID = re.compile(r"[a-z][a-z0-9_]{0,54}\.[a-z][a-z0-9_]{0,71}")
GUARDRAIL_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
MAX_OUTPUT_TOKENS = 1_000_000
MAX_INSTRUCTION_CHARACTERS = 20_000


@dataclass(frozen=True)
class AiUsage:
    """What an app uses a model for: the unit that the merchant switches on, budgets and audits."""

    id: str
    purpose: str
    audience: AiAudience
    tier: AiTier
    capabilities: frozenset[AiCapability] = frozenset()
    transparency: AiTransparency = AiTransparency.NONE
    guardrails: Mapping[str, GuardrailMode] = field(default_factory=dict, hash=False)
    max_input_characters: int | None = None
    max_request_characters: int | None = None
    max_output_tokens: int | None = None
    # A few words that the back office shows before the id.
    title: str = ""
    # The default of the text that the merchant edits. It precedes each request's `system`.
    instructions: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        rule = (
            "reads <app>.<purpose> in lower case, each part starting with a letter and holding "
            "letters, digits and _, at most 55 and 72 of them"
        )
        validation.matching(USAGE_ID, self.id, "id", rule)
        # A lazy translation cannot be read while the apps are still loading.
        lazy = isinstance(self.purpose, Promise)
        if not lazy and not validation.instance(str, self.purpose, "purpose").strip():
            raise InvalidAiArgumentError("purpose must say what the usage does.", field="purpose")
        if not isinstance(self.title, Promise):
            validation.instance(str, self.title, "title")
        if not isinstance(self.instructions, Promise):
            check_instructions(self.instructions)
        capabilities = validation.sequence(self.capabilities, "capabilities")
        validation.assign(
            self,
            audience=validation.member(AiAudience, self.audience, "audience"),
            tier=validation.member(AiTier, self.tier, "tier"),
            capabilities=frozenset(
                validation.member(AiCapability, name, "capabilities") for name in capabilities
            ),
            transparency=validation.member(AiTransparency, self.transparency, "transparency"),
            guardrails=guardrail_modes(self.guardrails),
        )
        for name in ("max_input_characters", "max_request_characters"):
            if getattr(self, name) is not None:
                validation.whole_number(getattr(self, name), name)
        if self.max_output_tokens is not None:
            output_tokens(self.max_output_tokens)

    def __str__(self) -> str:
        return self.id

    @property
    def module(self) -> str:
        return self.id.partition(".")[0]

    @property
    def faces_the_public(self) -> bool:
        return self.audience in (AiAudience.PUBLIC, AiAudience.CUSTOMER)


def usage_id_of(usage: AiUsage | str) -> str:
    return usage.id if isinstance(usage, AiUsage) else validation.instance(str, usage, "usage_id")


def check_instructions(value: object) -> None:
    if len(validation.instance(str, value, "instructions")) > MAX_INSTRUCTION_CHARACTERS:
        raise InvalidAiArgumentError(
            f"instructions hold {MAX_INSTRUCTION_CHARACTERS} characters at most.",
            field="instructions",
        )


def output_tokens(value: object) -> int:
    return validation.whole_number(value, "max_output_tokens", most=MAX_OUTPUT_TOKENS)


def guardrail_modes(modes: object) -> dict[str, GuardrailMode]:
    checked = {}
    for name, mode in validation.instance(dict, modes, "guardrails").items():
        validation.matching(GUARDRAIL_NAME, name, "guardrails", "are named in snake_case")
        if name in CoreGuardrail.values:
            raise InvalidAiArgumentError(
                f"The check {name!r} always applies. Remove it from guardrails.", field="guardrails"
            )
        checked[name] = validation.member(GuardrailMode, mode, "guardrails")
    return checked
