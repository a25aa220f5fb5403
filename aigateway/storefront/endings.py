"""Words how an exchange ended, for the person and for the model at the next turn."""

from collections.abc import Iterable

from django.utils import timezone
from django.utils.translation import gettext as _

from aigateway.models import AiChatExchange, AiProposal, ProposalStatus

Ending = AiChatExchange.Ending

FOR_THE_MODEL: dict[str, str] = {
    Ending.RUNNING: "This answer is not finished.",
    Ending.STOPPED: "This answer was stopped before its end.",
    Ending.TOO_LONG: "This answer was cut at the length limit. A new one must be shorter.",
    Ending.FAILED: "This answer broke off before its end.",
}
SUMMARY_CHARACTERS = 200


def status_of(proposal: AiProposal) -> str:
    is_late = proposal.expires_at and proposal.expires_at <= timezone.now()
    if proposal.status == ProposalStatus.PENDING and is_late:
        return ProposalStatus.EXPIRED
    return proposal.status


def is_waiting(proposals: Iterable[AiProposal]) -> bool:
    return any(status_of(proposal) == ProposalStatus.PENDING for proposal in proposals)


def mark(ending: str, *, waiting: bool = False) -> str:
    """The line under an incomplete answer. `waiting` says that it left a proposal."""
    match ending:
        case Ending.STOPPED:
            sentence = _("Stopped. This answer is incomplete.")
        case Ending.TOO_LONG:
            sentence = _("This answer reached its length limit, and is incomplete.")
        case Ending.FAILED:
            sentence = _("This answer broke off, and is incomplete.")
        case _:
            return ""
    if waiting:
        sentence += " " + _(
            "A change was proposed and waits for approval. Do not ask for it again."
        )
    return sentence


def recalled(exchange: AiChatExchange, proposals: Iterable[AiProposal]) -> str:
    """The answer as the model reads it later, when its tools' results are gone."""
    remarks = [
        f"Already proposed, with the status {status_of(each)}: {each.summary[:SUMMARY_CHARACTERS]}"
        for each in proposals
    ]
    if not (exchange.answer or remarks):
        return ""
    if remark := FOR_THE_MODEL.get(exchange.current_ending):
        remarks.append(remark)
    return "\n\n".join(filter(None, [exchange.answer, *(f"[{each}]" for each in remarks)]))
