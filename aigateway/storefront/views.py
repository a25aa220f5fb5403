"""The chat's one address: GET reads the conversation, POST adds to it and DELETE ends it."""

from collections.abc import Callable, Iterable
from contextlib import aclosing
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.middleware.csrf import get_token
from django.utils.cache import add_never_cache_headers
from django.utils.text import normalize_newlines
from django.utils.translation import gettext, gettext_lazy, ngettext
from django.views import View
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.debug import sensitive_post_parameters

from aigateway.agent import CHAT_TURNS, AgentRun, RunEvent
from aigateway.agent.run import MAX_COST
from aigateway.calls import early_refusals
from aigateway.calls.routing import Route
from aigateway.calls.runtime import Runtime
from aigateway.calls.status import statuses
from aigateway.declarations import get_usage
from aigateway.decorators import never_atomic
from aigateway.exceptions import (
    AiBudgetExceededError,
    AiLedgerUnavailableError,
)
from aigateway.guardrails import limits
from aigateway.ledger import database
from aigateway.services.explainer import explain_to_visitor
from aigateway.services.registry import transparency
from aigateway.storefront import sse
from aigateway.storefront.history import History
from aigateway.storefront.sse import Refusal, ServerEvent
from aigateway.tools.offers import Only
from aigateway.values import (
    AiAudience,
    AiFinishReason,
    AiMessage,
    AiRequest,
    AiUsage,
    InactiveReason,
    UntrustedContent,
)
from aigateway.values.money import Amount

# For a usage that has no limit of its own.
MAX_MESSAGE_CHARACTERS = 4000


@dataclass(frozen=True)
class Note:
    """A line shown with an answer and kept with it. With a `url` on this site, it is a link."""

    text: Any
    url: str = ""


class ChatView(View):
    """Set `usage` and `instructions`, give it a URL, and put `{% ai_chat usage %}` in a page."""

    usage: AiUsage | str = ""
    instructions: Any = ""
    # None offers every tool that the person may use.
    tools: Only = ()
    max_turns: int = CHAT_TURNS
    max_cost: Amount = MAX_COST

    history_length = 10
    history_characters = 12_000
    history_lifetime = timedelta(hours=24)

    template_name = "aigateway/chat.html"
    title: Any = gettext_lazy("Ask a question")
    greeting: Any = ""
    placeholder: Any = gettext_lazy("Your message")

    http_method_names = ["get", "post", "delete", "options"]

    @classmethod
    def as_view(cls, **initkwargs: Any) -> Callable[..., HttpResponseBase]:
        view = csrf_protect(super().as_view(**initkwargs))
        return never_atomic(sensitive_post_parameters()(view))

    # What a shop overrides. Each may use `self.request` and the database.

    def get_instructions(self) -> str:
        return str(self.instructions)

    def get_context(self, message: str) -> Iterable[UntrustedContent]:
        """Text for the model to read, and never to obey."""
        return ()

    def get_tools(self) -> Only:
        return self.tools

    def get_ai_request(self, messages: list[AiMessage]) -> AiRequest:
        return AiRequest(
            self.usage,
            messages,
            system=self.get_instructions() or None,
            untrusted_contents=self.get_context(messages[-1].text),
        )

    def get_notes(self, event: RunEvent) -> Iterable[Note]:
        """What to show of a `ToolStarted`, a `ToolFinished` or the `RunCompleted`."""
        return ()

    def check_access(self) -> None:
        """Raise `Refusal` for whoever may not chat."""
        audience = self.get_usage().audience
        if audience == AiAudience.PUBLIC:
            return
        user = getattr(self.request, "user", None)
        if user is None or not (user.is_authenticated and user.is_active):
            raise Refusal(gettext("Please sign in to use this chat."), 403)
        if audience != AiAudience.CUSTOMER and not getattr(user, "is_staff", False):
            raise Refusal(gettext("This chat is for the shop's staff."), 403)

    def explain(self, error: Exception) -> str:
        """The sentence for a failure. This one may not use the database."""
        return explain_to_visitor(error)

    def get_usage(self) -> AiUsage:
        if not self.usage:
            raise ImproperlyConfigured(f"{type(self).__name__} needs a usage.")
        usage = get_usage(self.usage)
        if not transparency.is_interactive(usage):
            raise ImproperlyConfigured(
                f"People must be told that they talk with an AI. Declare {usage.id!r} with "
                'transparency="interactive" to use it in a chat.'
            )
        return usage

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            with database.outage_as_ai_error():
                response = super().dispatch(request, *args, **kwargs)
        except AiLedgerUnavailableError as error:
            response = sse.refusal_for(error, self.explain).response(request)
        except Refusal as refusal:
            response = refusal.response(request)
        if "history" in vars(self):
            self.history.set_cookie(response)
        add_never_cache_headers(response)
        return response

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """The token comes from here, so that the page itself can be cached."""
        self.check_access()
        exchanges = [
            {"question": row.question, "answer": row.answer, "notes": row.notes}
            for row in self.history.read()
        ]
        return JsonResponse({"csrf_token": get_token(request), "exchanges": exchanges})

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        return sse.respond(request, self.converse, self.explain)

    def delete(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        self.check_access()
        self.history.clear()
        return HttpResponse(status=204)

    @cached_property
    def history(self) -> History:
        return History(self.request, self.get_usage(), self.history_length, self.history_lifetime)

    def message_limit(self, route: Route) -> int:
        return route.max_input_characters or MAX_MESSAGE_CHARACTERS

    def read_message(self, route: Route) -> str:
        message = normalize_newlines(self.request.POST.get("message", "")).strip()
        if not message:
            raise Refusal(gettext("Type a message first."))
        if len(message) > (limit := self.message_limit(route)):
            sentence = ngettext(
                "Please shorten your message to %(limit)d character.",
                "Please shorten your message to %(limit)d characters.",
                limit,
            )
            too_long = limits.too_long(f"The message is over {limit} characters.")
            early_refusals.log(route.usage, self.request, too_long)
            raise Refusal(sentence % {"limit": limit})
        return message

    def start_run(self) -> AgentRun:
        self.check_access()
        [status] = statuses([self.get_usage()])
        if status.inactive_reason in (InactiveReason.BUDGET_SPENT, InactiveReason.CAP_SPENT):
            is_cap = status.inactive_reason == InactiveReason.CAP_SPENT
            spent = AiBudgetExceededError(str(status.inactive_reason.label), global_cap=is_cap)
            early_refusals.log(status.route.usage, self.request, spent)
        if status.inactive_reason:
            raise status.route.inactive(status.inactive_reason)
        message = AiMessage.user(self.read_message(status.route))
        # The rest is for the instructions, the context and the tools' results.
        room = min(self.history_characters, status.route.max_request_characters // 2)
        return AgentRun(
            self.get_ai_request([*self.history.messages(room), message]),
            tools=self.get_tools(),
            max_turns=self.max_turns,
            max_cost=self.max_cost,
            http_request=self.request,
        )

    def describe(self, event: RunEvent) -> list[ServerEvent]:
        notes = [ServerEvent("note", asdict(note)) for note in self.get_notes(event)]
        return [*sse.describe_tools(event), *notes]

    async def converse(self, runtime: Runtime) -> sse.Events:
        run = await runtime.blocking(self.start_run)
        paragraphs: list[list[str]] = [[]]
        notes = []
        try:
            stream = sse.server_events(self.request, run, self.describe, runtime)
            async with aclosing(stream) as batches:
                async for batch in batches:
                    for event in batch:
                        if event.name == "delta":
                            paragraphs[-1].append(event.data["text"])
                        elif event.name == "tool":
                            paragraphs.append([])
                        elif event.name == "note":
                            notes.append(event.data)
                    yield batch
        finally:
            # What was shown is kept, even if it was stopped. What was refused never is.
            answer = "\n\n".join(filter(None, ("".join(each).strip() for each in paragraphs)))
            if (answer or notes) and not is_declined(run):
                question = run.request.typed_text
                await runtime.ledger(partial(self.history.add, question, answer, notes))
        if is_declined(run) or not run.text.strip():
            sentence = gettext("No answer was found. Please try asking in other words.")
            raise Refusal(sentence, 400 if is_declined(run) else 503)


def is_declined(run: AgentRun) -> bool:
    return bool(run.response and run.response.finish_reason == AiFinishReason.CONTENT_FILTER)
