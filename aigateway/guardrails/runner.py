"""Runs a usage's optional checks."""

import logging
from collections.abc import Mapping

from aigateway.exceptions import AiGuardrailBlockedError
from aigateway.guardrails.base import Guardrail, Helpers, Stage, Subject, Unavailable, guardrails
from aigateway.values import AiUsage, AiVerdict, GuardrailMode, validation

logger = logging.getLogger("aigateway")


def may_block_output(modes: Mapping[str, GuardrailMode], usage: AiUsage) -> bool:
    """Whether an answer has to pass a check before anybody may read it."""
    return any(
        mode == GuardrailMode.BLOCK
        and name in guardrails
        and guardrails[name].applies("output", usage)
        for name, mode in modes.items()
    )


async def run_checks(
    stage: Stage,
    modes: Mapping[str, GuardrailMode],
    subject: Subject,
    helpers: Helpers,
    verdicts: list[AiVerdict],
) -> None:
    """Add each check's verdict to `verdicts`, and stop at the first one that blocks."""
    for name in sorted(modes, key=lambda name: name in guardrails and guardrails[name].paid):
        guardrail = guardrails.get(name)
        if guardrail and guardrail.applies(stage, subject.usage):
            verdict = await verdict_of(guardrail, stage, subject, helpers)
        elif not guardrail and stage == "input":
            verdict = AiVerdict(name, passed=False, reason="unavailable")
        else:
            continue
        verdicts.append(verdict)
        if not verdict.passed and modes[name] == GuardrailMode.BLOCK:
            raise AiGuardrailBlockedError(verdict)


async def verdict_of(
    guardrail: Guardrail, stage: Stage, subject: Subject, helpers: Helpers
) -> AiVerdict:
    try:
        verdict = await guardrail.inspect(stage, subject, helpers)
        if verdict is None:
            return AiVerdict(guardrail.name)
        return validation.instance(AiVerdict, verdict, "What a guardrail returns")
    except Unavailable as error:
        return guardrail.fail("unavailable", *error.args)
    except Exception as error:
        # Its message may quote the text, so the verdict keeps only its type.
        logger.error("The guardrail %r failed.", guardrail.name, exc_info=error)
        return guardrail.fail("guardrail_error", type(error).__name__)
