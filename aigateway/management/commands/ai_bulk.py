import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import ROUND_CEILING, Decimal
from typing import Any

from django.core.management.base import CommandError, CommandParser, OutputWrapper
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from aigateway import bulk
from aigateway.bulk import estimates, notices, store
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.management.reporting import ReportingCommand, add_locale, amount, one_line
from aigateway.models import AiBulkRun, ItemStatus, RunStatus
from aigateway.tools import diff
from aigateway.values.money import EXACT

LISTED = 10
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Command(ReportingCommand):
    help = "Estimates, samples, runs or resumes a bulk job. Alone, lists jobs and unfinished runs."

    def add_arguments(self, parser: CommandParser) -> None:
        what = parser.add_mutually_exclusive_group()
        what.add_argument("job", nargs="?", help="The job to draw up a new run for.")
        what.add_argument("--resume", type=int, metavar="RUN", help="Go on with this run.")
        what.add_argument("--stop", type=int, metavar="RUN", help="Stop this run, from anywhere.")
        add = parser.add_argument
        add("--estimate", action="store_true", help="Print the estimate, and spend nothing.")
        add("--sample", type=int, metavar="N", help="Do N items, print them, and wait.")
        add("--ceiling", metavar="AMOUNT", help="The most that the whole run may spend.")
        add("--limit", type=int, metavar="N", help="Put only the first N items in a new run.")
        add("--concurrency", type=int, metavar="N", help="The most calls at once.")
        add("--retry-failed", action="store_true", help="With --resume: ask again for those.")
        add("--overwrite", action="store_true", help="Also replace existing translations.")
        add("--noinput", "--no-input", action="store_false", dest="interactive", help="Do not ask.")
        add_locale(parser)

    def report(self, **options: Any) -> None:
        if options["limit"] is not None and not options["job"]:
            raise CommandError(_("--limit goes with the name of a job."))
        if options["overwrite"] and not options["job"]:
            raise CommandError(_("--overwrite goes with the name of a job."))
        if options["retry_failed"] and options["resume"] is None:
            raise CommandError(_("--retry-failed goes with --resume."))
        if options["sample"] is not None and options["sample"] < 1:
            raise CommandError(_("A sample holds at least one item."))
        if options["stop"] is not None:
            bulk.stop(run := find(options["stop"]))
            self.stdout.write(f"{run}: {run.get_status_display()}")
        elif options["resume"] is not None:
            run = find(options["resume"])
            estimates.refresh(run, force=True)
            self.describe(run)
            if not options["estimate"]:
                start(run, options)
                self.work(run, options)
        elif options["job"]:
            self.begin(options)
        else:
            self.list_jobs()

    def begin(self, options: dict[str, Any]) -> None:
        run = bulk.create_run(
            options["job"], limit=options["limit"], overwrite=options["overwrite"]
        )
        agreed = False
        try:
            self.describe(run)
            if run.status == RunStatus.FINISHED:
                self.stdout.write(_("There is nothing to do."))
            elif not options["estimate"]:
                start(run, options)
                agreed = not options["interactive"] or bool(options["sample"]) or confirmed(run)
        finally:
            if not agreed:
                run.delete()
        if agreed:
            self.work(run, options)

    def describe(self, run: AiBulkRun) -> None:
        now = bulk.progress(run)
        job = bulk.get_job(run.job)
        self.stdout.write(one_line(job.title))
        self.stdout.write(_("Items to do: %(left)s. Skipped: %(skipped)s.") % vars(now))
        if now.left:
            figures = {"likely": about(now.likely, run), "most": about(now.most, run)}
            self.stdout.write(_("Likely cost: %(likely)s. At most: %(most)s.") % figures)
        for obstacle in notices.obstacles(job, now):
            self.stdout.write(one_line(obstacle.text))

    def work(self, run: AiBulkRun, options: dict[str, Any]) -> None:
        self.stdout.write(
            _("%(run)s, with a ceiling of %(ceiling)s.")
            % {"run": run, "ceiling": amount(run.ceiling, run.currency)}
        )
        if store.all_runs().filter(leased=run.job).exists():
            self.stdout.write(_("Another worker has this job. Standing by until it ends or dies."))
        bar = ProgressBar(run, self.stdout)
        with stop_requests() as asked:

            def watch() -> None:
                if asked.is_set() and run.is_active:
                    bulk.stop(run)
                    self.stdout.write("\n" + _("Stopping once the calls under way have ended."))
                if options["verbosity"] and bar.is_due():
                    bar.draw()

            bulk.work(run, watch=watch)
        if options["verbosity"]:
            bar.draw(last=True)
        if options["sample"]:
            self.show_answers(run, options["sample"])
        self.conclude(run, sampled=bool(options["sample"]))

    def show_answers(self, run: AiBulkRun, count: int) -> None:
        for proposal in reversed(bulk.proposals_of(run)[:count]):
            self.stdout.write("\n" + one_line(proposal.target))
            for row in diff(proposal):
                self.stdout.write(f"  {one_line(row.label)}")
                for sign, text in (("-", row.before), ("+", row.after)):
                    if text:
                        self.stdout.write(f"    {sign} {one_line(text)}")
        self.stdout.write("\n")

    def conclude(self, run: AiBulkRun, *, sampled: bool) -> None:
        now, command = bulk.progress(run), f"manage.py ai_bulk --resume {run.pk}"
        self.stdout.write(
            _("Sent for approval: %(done)s. Failed: %(failed)s. Skipped: %(skipped)s.") % vars(now)
        )
        for status in (ItemStatus.FAILED, ItemStatus.SKIPPED):
            items = store.items_of(run, status)[:LISTED]
            for item in store.with_names(bulk.get_job(run.job), items):
                self.stdout.write(one_line(f"  {item}: {item.reason}"))
        if now.failed:
            self.stdout.write(_("To try them again: %s") % f"{command} --retry-failed")
        if not now.left:
            return
        figures = {"left": now.left, "likely": about(now.likely, run)}
        self.stdout.write(_("Items left: %(left)s, likely to cost %(likely)s.") % figures)
        self.stdout.write(_("To go on: %s") % command)
        if run.reason or not sampled:
            raise CommandError(one_line(run.reason) or _("The run was stopped."))

    def list_jobs(self) -> None:
        jobs = bulk.declared_jobs()
        if not jobs:
            self.stdout.write(_("No installed app declares a bulk job."))
            return
        rows = [[job.name, job.title, job.usage, job.rows().count()] for job in jobs]
        self.tabulate([_("Job"), _("Title"), _("Usage"), _("Rows")], rows, right=[3])
        if runs := store.all_runs().exclude(status=RunStatus.FINISHED)[:LISTED]:
            self.stdout.write("\n")
            rows = [
                [now.run.pk, now.run.job, now.status, now.left, now.run.reason]
                for now in map(bulk.progress, runs)
            ]
            header = [
                pgettext("of a bulk job", "Run"),
                _("Job"),
                _("Status"),
                _("Items left"),
                _("Reason"),
            ]
            self.tabulate(header, rows, right=[0, 3])


class ProgressBar:
    """Redrawn in place on a terminal. A file gets a line for each tenth."""

    WIDTH = 20
    SECONDS = 0.5

    def __init__(self, run: AiBulkRun, out: OutputWrapper) -> None:
        self.run, self.out = run, out
        self.drawn_at, self.tenth = 0.0, -1
        self.reason = ""

    def is_due(self) -> bool:
        return time.monotonic() - self.drawn_at > self.SECONDS

    def draw(self, *, last: bool = False) -> None:
        now, self.drawn_at = bulk.progress(self.run), time.monotonic()
        bar = ("#" * (now.percent * self.WIDTH // 100)).ljust(self.WIDTH, "-")
        line = f"[{bar}] {now.percent:3}%  {now.ended}/{now.total}  {about(now.run.spent, now.run)}"
        if now.working and now.run.reason not in ("", self.reason):
            self.out.write("\n" + one_line(now.run.reason))
        self.reason = now.run.reason
        if self.out.isatty():
            self.out.write(f"\r{line}\x1b[K", ending="\n" if last else "")
        elif last or now.percent // 10 > self.tenth:
            self.tenth = now.percent // 10
            self.out.write(line)
        self.out.flush()


def find(number: int) -> AiBulkRun:
    run = store.all_runs().filter(pk=number).first()
    if run is None:
        raise CommandError(_("There is no run %s.") % number)
    return run


def start(run: AiBulkRun, options: dict[str, Any]) -> None:
    chosen = {name: options[name] for name in ("ceiling", "concurrency", "retry_failed")}
    try:
        bulk.start(run, sample=options["sample"] or 0, **chosen)
    except InvalidAiArgumentError as error:
        raise CommandError(f"--{error.field}: {error.translated()}") from error


def confirmed(run: AiBulkRun) -> bool:
    try:
        answer = input(_("Spend up to %s? [y/N] ") % amount(run.ceiling, run.currency))
    except EOFError:
        raise CommandError(_("Nobody is there to agree. Add --noinput.")) from None
    return answer.strip().lower() in ("y", "yes", _("y"), _("yes"))


def about(value: Decimal, run: AiBulkRun) -> str:
    return amount(value.quantize(Decimal("0.0001"), ROUND_CEILING, EXACT), run.currency)


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """A first Ctrl-C lets the calls under way end, since they are paid for. A second kills."""
    asked = threading.Event()

    def ask(number: int, frame: object) -> None:
        asked.set()
        signal.signal(number, signal.SIG_DFL)

    in_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.signal(number, ask) for number in STOP_SIGNALS if in_main}
    try:
        yield asked
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
