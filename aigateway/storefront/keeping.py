"""Copies a chat to Conversations, where its usage stores prompts, and says so to the visitor."""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import ngettext

from aigateway import actors
from aigateway.agent import AgentRun
from aigateway.calls.routing import Route
from aigateway.exceptions import AiGuardrailBlockedError
from aigateway.guardrails import personal_data
from aigateway.ledger import database
from aigateway.models import AiChatExchange
from aigateway.models.stored_exchange import HANDED_OVER
from aigateway.services.privacy import conversations
from aigateway.storefront import thumbs
from aigateway.storefront.handover import Handover
from aigateway.storefront.history import History, errors_logged
from aigateway.tools.plain import plain


def notice(route: Route) -> str:
    if not route.setting.store_prompts:
        return ""
    days = route.setting.prompt_retention_days
    sentence = ngettext(
        "Conversations are kept for %(days)d day, and the shop's staff can read them.",
        "Conversations are kept for %(days)d days, and the shop's staff can read them.",
        days,
    )
    return sentence % {"days": days}


class Keeper:
    """Keeps one exchange. It never raises, and makes no query unless the usage stores prompts."""

    def __init__(self, route: Route, history: History) -> None:
        self.route = route
        self.history = history
        self.row_id: int | None = None
        is_hiding = route.setting.store_prompts and personal_data.NAME in route.guardrails
        self.redaction = personal_data.Redaction() if is_hiding else None

    def begin(self, question: str, correlation_id: str, ending: str) -> None:
        if not self.route.setting.store_prompts:
            return
        now = timezone.now()
        user_id = self.history.user_id
        with errors_logged():
            row = database.retried(conversations.exchanges().create)(
                usage_id=self.route.usage.id,
                correlation_id=correlation_id,
                owner="" if user_id is None else actors.owner_key(user_id),
                question=self.storable(question),
                ending=ending,
                created_at=now,
                expires_at=now + timedelta(days=self.route.setting.prompt_retention_days),
            )
            self.row_id = row.pk

    def finish(self, exchange: AiChatExchange, run: AgentRun) -> None:
        """An exchange that was erased meanwhile stays erased."""
        if self.row_id is None:
            return
        row = conversations.exchanges().filter(pk=self.row_id)
        with errors_logged():
            if not exchange.log_ids:
                # It was refused before any call, and a bot must not be able to fill the table.
                database.retried(row.delete)()
                return
            call = thumbs.answering_call(exchange)
            database.retried(row.update)(
                answer=self.storable(exchange.answer, by_model=True),
                tools=plain([[each.name[:128], each.status] for each in run.tool_results]),
                log_ids=exchange.log_ids,
                log_id=call.pk if call else None,
                ending=exchange.ending,
            )

    def keep_handover(self, handover: Handover) -> None:
        self.begin(f"{handover.email}\n\n{handover.message}", handover.correlation_id, HANDED_OVER)

    def storable(self, text: str, *, by_model: bool = False) -> str:
        """Like a stored prompt, it is without the personal data that the usage hides."""
        if self.redaction is None:
            return str(plain(text))
        with suppress(AiGuardrailBlockedError):
            return str(plain(self.redaction.redact_text(text, restored=by_model)))
        return "…"
