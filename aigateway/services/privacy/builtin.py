"""Where chats, stored prompts and ratings hold a person's words. Tools register their own."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from aigateway.models import AiChatExchange, AiStoredPrompt, AiUsageLog, database_alias
from aigateway.services import feedback
from aigateway.services.privacy import conversations
from aigateway.services.privacy.kinds import register
from aigateway.services.privacy.people import Person
from aigateway.values import AiCallStatus

EXCHANGE_FIELDS = ["created_at", "usage_id", "correlation_id", "question", "answer", "ending"]


def chats(person: Person) -> QuerySet[AiChatExchange]:
    rows = AiChatExchange.objects.using(database_alias())
    # Filtering by None would find every visitor's.
    return rows.none() if person.pk is None else rows.filter(user_id=person.pk)


def calls_of(person: Person) -> QuerySet[AiUsageLog]:
    return AiUsageLog.objects.using(database_alias()).filter(actor_hash__in=person.hashes)


def stored_prompts(person: Person) -> QuerySet[AiStoredPrompt]:
    from_before_owners = Q(Exists(calls_of(person).filter(pk=OuterRef("pk"))), owner=None)
    rows = AiStoredPrompt.objects.using(database_alias())
    return rows.filter(Q(owner=person.owner) | from_before_owners)


def forbid_storing_calls_under_way(person: Person) -> None:
    """Take the place of each call's prompt. The ledger then settles the call without its text."""
    pending = calls_of(person).filter(status=AiCallStatus.PENDING).order_by()
    blanks = [
        AiStoredPrompt(log_id=log_id, owner="", expires_at=deadline)
        for log_id, deadline in pending.values_list("pk", "deadline")
        if deadline
    ]
    AiStoredPrompt.objects.using(database_alias()).bulk_create(blanks, ignore_conflicts=True)


register("chats", _("Recent chat messages"), rows=chats, fields=[*EXCHANGE_FIELDS, "notes"])
register(
    "conversations",
    _("Messages in stored conversations"),
    rows=lambda person: conversations.exchanges().filter(owner=person.owner),
    fields=[*EXCHANGE_FIELDS, "expires_at"],
)
register(
    "stored_prompts",
    _("Stored prompts"),
    rows=stored_prompts,
    fields=["log_id", "prompt", "answer", "expires_at"],
)
register(
    "ratings",
    _("Ratings"),
    rows=lambda person: feedback.ratings().filter(owner=person.owner),
    fields=["log_id", "usage_id", "rated_at", "good", "source", "comment"],
    # The rating itself stays, as nobody's, so that a usage's figures do not move.
    erase=lambda rows: rows.update(owner=None, comment=""),
)
