"""Try it: one real call through a usage, budgeted and logged like any other."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aigateway import actors
from aigateway.admin.common import display
from aigateway.admin.common.display import Notice
from aigateway.admin.common.forms import SectionedForm, choices_with
from aigateway.admin.common.links import MAY_TRY, Links
from aigateway.admin.common.names import ConnectionTitles
from aigateway.admin.providers.model_choices import Offers, OfferSelect
from aigateway.admin.records.log import verdicts_of
from aigateway.admin.screens import Page
from aigateway.admin.usages.usage_state import UsageState
from aigateway.calls import replays
from aigateway.calls.routing import Target
from aigateway.calls.runtime import SYNC, finish
from aigateway.exceptions import AiBudgetExceededError, AiError, AiProviderUnavailableError
from aigateway.models import AiUsageLog, database_alias
from aigateway.services import explainer, gateway
from aigateway.values import AiEmbeddings, AiFinishReason, AiRequest, AiResponse, InactiveReason


class TryForm(SectionedForm):
    usage = forms.ChoiceField(label=gettext_lazy("Usage"))
    model = forms.ChoiceField(
        label=gettext_lazy("Model"),
        required=False,
        widget=OfferSelect,
        help_text=gettext_lazy("Another model is paid from the budget for comparisons."),
    )
    message = forms.CharField(
        label=gettext_lazy("Message"),
        widget=forms.Textarea({"class": "vLargeTextField", "rows": 4}),
        help_text=gettext_lazy("It is sent alone, without the app's own instructions and tools."),
    )


class TryIt(Page):
    slug = "try"
    label = gettext_lazy("Try it")
    permissions = (MAY_TRY,)

    def view(self, request: HttpRequest) -> HttpResponse:
        links = self.links(request)
        usages = {u.row.usage_id: u for u in UsageState.of_all(links) if not u.row.external}
        running = [name for name, usage in usages.items() if usage.row.active]
        budgeted = [name for name in running if usages[name].row.monthly_budget]
        form = TryForm(
            request.POST if request.method == "POST" else None,
            initial={"usage": request.GET.get("usage") or [*budgeted, *running, *usages][0]},
        )
        stopped = _("%(usage)s (not running)")
        form.offer(
            "usage",
            [
                (name, usage.label if name in running else stopped % {"usage": usage.label})
                for name, usage in usages.items()
            ],
        )
        offers = Offers()
        form.offer("model", choices_with(_("The usage's own"), offers.choices("")))
        result: dict[str, Any] = {}
        if form.is_valid():
            usage = usages[form.cleaned_data["usage"]]
            target = offers.targets.get(form.cleaned_data["model"])
            text = form.cleaned_data["message"]
            if target and usage.embeds:
                form.add_error("model", _("This usage makes embeddings, with its own model only."))
            else:
                payer = usages[replays.COMPARISONS.id] if target else usage
                try:
                    result = shown(send(request, usage, text, target), usage, links)
                    if target:
                        result["by_fallback"] = False
                except AiError as error:
                    result = {"notices": [refusal(error, payer, links, own_model=not target)]}
        intro = _("This is a real call: it counts against the usage's budget, and it is logged.")
        response = self.render(request, "try.html", form=form, intro=intro, **result)
        # The answer is kept nowhere, so whoever sends the form again is shown its log entry.
        if log_url := result.get("log_url"):
            response["Content-Location"] = log_url
        return response


def send(
    request: HttpRequest, state: UsageState, text: str, target: Target | None
) -> AiResponse | AiEmbeddings:
    usage = state.status.route.usage
    if target:
        call = replays.Replay(AiRequest(usage, text), SYNC, http_request=request)
        call.candidate = replays.Candidate(usage, target.connection.code, target.model.pk)
        return finish(call.response())
    actor = actors.actor_of(request, usage)
    if state.embeds:
        return gateway.embed(usage, text, actor=actor)
    return gateway.complete(AiRequest(usage, text, actor=actor))


def shown(result: AiResponse | AiEmbeddings, usage: UsageState, links: Links) -> dict[str, Any]:
    context: dict[str, Any] = {
        "result": result,
        "cost": display.exact(result.cost, result.currency),
        "verdicts": verdicts_of(verdict.to_dict() for verdict in result.verdicts),
        "log_url": links.to(AiUsageLog, result.log_id),
    }
    entry = AiUsageLog.objects.using(database_alias()).filter(pk=result.log_id).first()
    if entry:
        context["connection"] = ConnectionTitles()[entry.connection_code]
        if fallback := usage.row.fallback:
            called = (entry.connection_code, entry.model)
            context["by_fallback"] = called == (fallback.connection, fallback.model)
    if isinstance(result, AiEmbeddings):
        context["dimensions"] = len(result.vectors[0])
    elif result.finish_reason != AiFinishReason.COMPLETED:
        context["ending"] = result.finish_reason.label
    return context


def refusal(error: AiError, usage: UsageState, links: Links, *, own_model: bool) -> Notice:
    text = explainer.explain(error)
    reason = usage.row.inactive_reason if own_model else usage.status.route.switched_off
    if isinstance(error, AiProviderUnavailableError):
        text = explainer.with_provider_message(text, error.provider_message)
    if isinstance(error, AiBudgetExceededError):
        if error.per_person:
            return Notice(text, "bad", links.to_daily_limit(usage.row.usage_id), _("Fix this"))
        reason = InactiveReason.CAP_SPENT if error.global_cap else InactiveReason.BUDGET_SPENT
    if reason:
        return Notice(text, "bad", links.to_fix(usage.status.route, reason), _("Fix this"))
    url = links.to(AiUsageLog, error.log_id) if error.log_id else ""
    return Notice(text, "bad", url, _("See it in the log"))
