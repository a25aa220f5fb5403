"""Approvals: the changes that tools and jobs propose, for those who may decide on them."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aigateway import tools
from aigateway.admin.approvals import notices
from aigateway.admin.approvals.batches import Batch, decide
from aigateway.admin.approvals.filters import QueueFilter
from aigateway.admin.approvals.forms import DecisionForm, SelectionForm
from aigateway.admin.approvals.proposals import Shown, for_history, listed
from aigateway.admin.common.filters import cursor_of
from aigateway.admin.screens import RecordScreen, require
from aigateway.models import AiProposal, AiToken, AiToolCallLog, AiUsageLog
from aigateway.tools import ToolContext
from aigateway.tools.registry import declared_actions


class Approvals(RecordScreen):
    model = AiProposal
    label = gettext_lazy("Approvals")
    views = ("changelist", "change", "history")

    def get_urls(self) -> list[URLPattern]:
        many = self.route("decide/", require_POST(self.decide_view), self.url_name("decide"))
        return [many, *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[AiProposal]:
        return tools.queue(request)

    def get_object(self, *args: Any, **kwargs: Any) -> AiProposal | None:
        proposal = super().get_object(*args, **kwargs)
        return proposal and for_history(proposal)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """A tool's own permission is enough, and none shows more than its holder may decide."""
        person = ToolContext(user=request.user)
        return person.is_staff and (
            super().has_view_permission(request)
            or any(person.has_perm(action.permission) for action in declared_actions())
        )

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def list_url(self, request: HttpRequest) -> str:
        """Every page here carries the list's filters in its own address."""
        return f"{self.url()}?{request.GET.urlencode()}".removesuffix("?")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        require(self.has_view_permission(request))
        shown_at, queue = timezone.now(), self.get_queryset(request)
        form = QueueFilter(request.GET, queue)
        if not form.is_valid():
            return self.render(request, "approvals.html", form=form)
        before = cursor_of(request)
        found, waiting = listed(form.page(before, shown_at)), form.waiting()
        return self.render(
            request,
            "approvals.html",
            intro=_("Nothing that an assistant or a job proposes happens until a person approves."),
            notices=notices.interrupted(queue, self.links(request)),
            form=form,
            waiting=waiting,
            may_decide=waiting or any(shown.is_waiting for shown in found.rows),
            shown_at=shown_at.isoformat(),
            found=found,
            before=before,
        )

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        require(self.has_view_permission(request))
        proposal, links = super().get_object(request, object_id), self.links(request)
        if proposal is None:
            messages.warning(request, _("This does not exist, or is not for you to decide."))
            return redirect(self.url())
        form = DecisionForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            return self.decide_one(request, proposal, **form.cleaned_data)
        target, task = proposal.target_model(), proposal.correlation_id
        return self.render(
            request,
            "approval.html",
            title=_("Proposal"),
            form=form,
            shown=Shown(proposal),
            notices=notices.explained(proposal, request),
            target_url=target and links.to(target, proposal.target_id),
            token_url=proposal.token_id and links.to(AiToken, proposal.token_id),
            list_url=self.list_url(request),
            tools=[
                (_("Tool calls"), proposal.channel and links.to(AiToolCallLog, q=task)),
                (_("Log"), proposal.usage_id and proposal.channel and links.to(AiUsageLog, q=task)),
                (_("History"), links.to(self.model, proposal.pk, "history")),
            ],
        )

    def decide_one(
        self, request: HttpRequest, proposal: AiProposal, verb: str, reason: str
    ) -> HttpResponse:
        (decision,) = decide(request, verb, [proposal.pk], reason)
        if decision.done:
            text = _("%(status)s: %(summary)s")
            summary = Shown(proposal).headline()
            messages.success(request, text % {"status": decision.message, "summary": summary})
            return redirect(self.list_url(request))
        if not decision.acted:  # Otherwise the page itself says why it failed.
            messages.warning(request, decision.message)
        return redirect(request.get_full_path())

    def decide_view(self, request: HttpRequest) -> HttpResponse:
        require(self.has_view_permission(request))
        filters, back = QueueFilter(request.GET, self.get_queryset(request)), self.list_url(request)
        if not filters.is_valid():
            return redirect(back)  # The list says what is wrong with them.
        if "batch" not in request.POST:
            return self.begin(request, filters.matches())
        if batch := Batch.resumed(request):
            return self.advance(request, batch, filters.matches())
        messages.warning(request, _("This page is too old. Start again from the list."))
        return redirect(back)

    def begin(self, request: HttpRequest, matches: QuerySet[AiProposal]) -> HttpResponse:
        """Ticked proposals are decided at once, and all that match only after a confirmation."""
        selection = SelectionForm(request.POST)
        if not selection.is_valid():
            messages.warning(request, _("Tick the proposals first. Nothing was done."))
            return redirect(self.list_url(request))
        batch = Batch.begun(matches, **selection.cleaned_data)
        if batch.selected or not batch.total:
            return self.advance(request, batch, matches)
        return self.render(
            request,
            "approval_confirm.html",
            title=batch.question,
            batch=batch,
            actions=batch.actions(matches),
            form=DecisionForm(),
            list_url=self.list_url(request),
        )

    def advance(
        self, request: HttpRequest, batch: Batch, matches: QuerySet[AiProposal]
    ) -> HttpResponse:
        """Works for a moment, then hands the browser a form with which to go on."""
        back = self.list_url(request)
        if batch.advance(request, matches):
            context = {"batch": batch, "list_url": back}
            return self.render(request, "approval_progress.html", title=batch.activity, **context)
        batch.report(request, self.links(request))
        return redirect(back)
