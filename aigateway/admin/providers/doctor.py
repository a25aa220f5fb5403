"""Check its models: the page that prices a connection's trial calls, makes them, and reports."""

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from aigateway.admin.common import display
from aigateway.admin.common.display import Notice
from aigateway.admin.screens import ModelScreen, require
from aigateway.models import AiConnection, AiUsageLog
from aigateway.operations.doctor import Checkup, Result
from aigateway.values import AiActor

TONES: dict[Result, display.Tone] = {
    Result.NOT_TRIED: "quiet",
    Result.WORKS: "good",
    Result.UNSURE: "warning",
    Result.FAILS: "bad",
}


def doctor_page(screen: ModelScreen, request: HttpRequest, object_id: str) -> HttpResponse:
    require(screen.has_change_permission(request))
    connection = screen.get_object(request, object_id)
    if connection is None:
        return screen.missing(request)
    checkup = Checkup(connection.code)
    # The form sends this back, so that an old tab cannot spend more than it showed.
    quote = " ".join(f"{total:f} {currency}" for currency, total in checkup.most.items())
    is_sent = request.method == "POST"
    has_run = is_sent and request.POST.get("quote") == quote
    notices = []
    if has_run:
        checkup.run(AiActor.admin(request.user.pk))
    elif is_sent:
        notices.append(Notice(_("The models or their prices have changed. No call was made.")))
    links = screen.links(request)
    return screen.render(
        request,
        "doctor.html",
        title=_("Check the models of “%(name)s”") % {"name": connection},
        tools=[
            (_("Back to the connection"), links.to(AiConnection, connection.pk)),
            (_("Log"), links.to(AiUsageLog)),
        ],
        notices=notices,
        lines=[
            (trial, display.badge(trial.result.label, TONES[trial.result]))
            for trial in checkup.trials
        ],
        most=" + ".join(display.exact(total, currency) for currency, total in checkup.most.items()),
        quote=quote,
        has_run=has_run,
    )
