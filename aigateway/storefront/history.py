"""A conversation, kept on the server.

It is found by a cookie of its own rather than through the session, which is saved before a stream
runs, may be too small for it, and would cost a row for every visitor.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property

from django.conf import settings
from django.db import Error
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.middleware.csrf import get_token
from django.utils import timezone
from django.utils.crypto import get_random_string, salted_hmac

from aigateway.ledger import database, upkeep
from aigateway.models import AiChatExchange, AiProposal, database_alias
from aigateway.services import maintenance
from aigateway.storefront import endings
from aigateway.storefront.links import TrustedLinks
from aigateway.tools.plain import plain
from aigateway.values import AiMessage, AiUsage

logger = logging.getLogger("aigateway")

CHANGING_FIELDS = ("answer", "notes", "links", "log_ids", "proposal_ids", "ending")


def exchanges() -> QuerySet[AiChatExchange]:
    return AiChatExchange.objects.using(database_alias()).all()


def expired() -> QuerySet[AiChatExchange]:
    return exchanges().filter(expires_at__lte=timezone.now())


maintenance.register_purge("expired chat exchanges", expired)


@contextmanager
def errors_logged() -> Iterator[None]:
    """A history that cannot be written must not end an answer that has been paid for."""
    try:
        yield
    except Error:
        logger.exception("A chat's history could not be written.")


class History:
    """Creating one may query the database, for the user."""

    def __init__(
        self, request: HttpRequest, usage: AiUsage, length: int, lifetime: timedelta
    ) -> None:
        self.request = request
        self.usage = usage
        self.length = length
        self.lifetime = lifetime
        self.cookie = f"aigateway_chat_{usage.id}"
        self.token = request.COOKIES.get(self.cookie) or get_random_string(32)
        self.user_id = getattr(getattr(request, "user", None), "pk", None)
        get_token(request)
        # Signing in replaces the CSRF secret, and signing out the user: each starts afresh.
        owner = repr([usage.id, self.token, request.META["CSRF_COOKIE"], str(self.user_id)])
        self.key = salted_hmac("aigateway.chat", owner, algorithm="sha256").hexdigest()
        # Derived, so that two tabs that begin at once agree on it.
        self.correlation_id = self.key[:32]

    @property
    def rows(self) -> QuerySet[AiChatExchange]:
        return exchanges().filter(conversation=self.key).order_by("-pk")

    @cached_property
    def earlier(self) -> list[AiChatExchange]:
        """The exchanges from before this request, oldest first."""
        return list(self.rows.filter(expires_at__gt=timezone.now())[: self.length])[::-1]

    def with_proposals(self) -> list[tuple[AiChatExchange, list[AiProposal]]]:
        """Each earlier exchange, and its proposals as they stand now. Without any, no query."""
        ids = [each for exchange in self.earlier for each in exchange.proposal_ids]
        found = list(AiProposal.objects.using(database_alias()).filter(pk__in=ids))
        return [
            (exchange, [each for each in found if str(each.pk) in exchange.proposal_ids])
            for exchange in self.earlier
        ]

    def messages(self, characters: int) -> list[AiMessage]:
        """The latest exchanges that fit, whole, in `characters`."""
        messages: list[AiMessage] = []
        for exchange, proposals in reversed(self.with_proposals()):
            answer = endings.recalled(exchange, proposals)
            characters -= len(exchange.question) + len(answer)
            if characters < 0:
                break
            if answer:
                messages[:0] = AiMessage.user(exchange.question), AiMessage.assistant(answer)
        return messages

    def trusted_links(self) -> TrustedLinks:
        """A model may repeat a link from an earlier answer without asking its tool again."""
        urls = [url for exchange in self.earlier for url in exchange.links]
        return TrustedLinks(self.request.get_host(), urls)

    def new_exchange(self, question: str, correlation_id: str) -> AiChatExchange:
        """Not yet saved."""
        now = timezone.now()
        return AiChatExchange(
            conversation=self.key,
            usage_id=self.usage.id,
            correlation_id=correlation_id,
            user_id=self.user_id,
            question=plain(question),
            ending=AiChatExchange.Ending.RUNNING,
            created_at=now,
            expires_at=now + self.lifetime,
        )

    def save(self, exchange: AiChatExchange) -> None:
        """Never raises. An exchange that was deleted meanwhile stays deleted."""
        changes = plain({name: getattr(exchange, name) for name in CHANGING_FIELDS})
        with errors_logged():
            if exchange.pk is None:
                vars(exchange).update(changes)
                database.retried(exchange.save)(using=database_alias())
            else:
                database.retried(exchanges().filter(pk=exchange.pk).update)(**changes)

    def discard(self, exchange: AiChatExchange) -> None:
        with errors_logged():
            database.retried(exchanges().filter(pk=exchange.pk).delete)()

    def trim(self) -> None:
        """Delete this conversation's oldest exchanges, and some of anybody's expired ones."""
        with errors_logged():
            surplus = list(self.rows.values_list("pk", flat=True)[self.length :])
            upkeep.delete_batch(expired() | exchanges().filter(pk__in=surplus))

    def clear(self) -> None:
        upkeep.delete_all(self.rows)
        # The next conversation gets a key, and so a correlation id, of its own.
        self.token = get_random_string(32)

    def set_cookie(self, response: HttpResponseBase) -> None:
        if self.token != self.request.COOKIES.get(self.cookie):
            response.set_cookie(
                self.cookie,
                self.token,
                path=settings.SESSION_COOKIE_PATH,
                secure=settings.SESSION_COOKIE_SECURE or self.request.is_secure(),
                httponly=True,
                samesite=settings.SESSION_COOKIE_SAMESITE or None,
            )
