"""A run: the recorded state of each step, how it ended, and lists of runs."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich.text import Text

from ....core.approvals.decisions import Receipt
from ....core.base.data import Json
from ....core.journal.batches import Listing
from ....core.reports.report import Report, StepReport, UndoReport
from ....core.runs.verdicts import Verdict
from ....core.waits.wait import Wait
from .crews import happenings, tree_rows
from .decisions import decisions_view
from .gates import gate_view, next_steps
from .specialists import specialist_rows, standing_view
from .statuses import status_mark, status_sign
from .text import (
    BLANK,
    Lines,
    Part,
    counted,
    cuttable,
    dotted,
    duration,
    glimpse,
    line,
    padded,
    quotation,
    readable,
    relative,
    table,
    widest,
)

_MOST_NOT_DONE = 20
_UNFINISHED = ("running", "pending")


def step_rows(report: Report, names: Iterable[str], *, outputs: bool = False) -> Lines:
    """The named steps, aligned with all the others of the run."""
    name_width = widest(report.steps)
    tool_width = widest(step.tool or "model" for step in report.steps.values())
    for name in names:
        step = report.steps[name]
        yield line(
            status_sign(step.status),
            (padded(name, name_width), "dim" if step.status in ("pending", "skipped") else "bold"),
            (f"  {padded(step.tool or 'model', tool_width)}  ", "yellow" if step.writes else "cyan"),
            (_state(step), "dim"),
            indent=2,
        )
        for error, status in {each.error: each.status for each in (step, *(step.items or ())) if each.error}.items():
            yield from quotation(error, 4, "dim" if status == "skipped" else "red")
        if outputs and step.status == "completed":
            yield cuttable(line((f"→ {glimpse(step.output)}", "dim"), indent=4))


def wait_rows(report: Report, waits: Iterable[Wait]) -> Lines:
    for wait in waits:
        name = wait.step if wait.run == report.id else f"{wait.run} {wait.step}"
        yield line(("◷ ", "cyan"), (name, "bold"), f"  {wait}", indent=2)


def underway_view(report: Report, room: int) -> Lines:
    """What has yet to finish, in about `room` lines."""
    names = [name for status in _UNFINISHED for name, step in report.steps.items() if step.status == status]
    tree = list(tree_rows(report))
    yield from tree if len(tree) <= room else list(tree_rows(report, unfinished=True))[:room]
    yield from step_rows(report, names[:room])
    if len(names) > room:
        yield line((f"… and {len(names) - room:,} more", "dim"), indent=2)
    yield from wait_rows(report, report.waits[:3])
    done = report.steps and f"{len(report.steps) - len(names):,} of {counted(len(report.steps), 'step')}"
    yield line(status_mark(report.status), (f"  {done or ''}", "dim"))


def outcome_view(report: Report) -> Lines:
    """Where the run stands, why, and what it has spent."""
    if report.dry_run is not None and report.ended:
        yield line(("Dry run: nothing was written.", "bold"), " It would have called:" if report.dry_run else None)
        yield from (*decisions_view(report.dry_run, arguments=True), BLANK)
    if not (report.panel and report.panel.answered):
        yield line(status_mark(report.status), (f"  {_spending(report)}", "dim"))
    yield from standing_view(report.panel) if report.panel else ()
    for words in filter(None, (report.reason, report.notice)):
        yield from quotation(words)
    yield from _caveats(report)
    yield from _verdict(report.verdict) if report.ended else ()
    yield from _undoing(report.undo) if report.undo else ()
    if report.partial:
        yield line(("This report is partial: some of it is in a store that cannot be read from here.", "yellow"))


def report_view(report: Report, flags: Sequence[str] = ()) -> Lines:
    """All of a run."""
    started = report.started_at and f"started {relative(report.started_at)}"
    revision = f"revision {report.revision}" if report.revision > 1 else None
    asked = report.requester and f"asked by {report.requester}"
    about = dotted(
        report.agent and f"agent {report.agent}",
        asked,
        started,
        report.retry_of and f"retry of {report.retry_of}",
        revision,
        "cached plan" if report.cached else None,
    )
    yield line((f"{report.kind.capitalize()} {report.id}", "bold"), (f"  {about}", "dim"))
    if request := report.request or (report.plan or {}).get("goal"):
        yield from quotation(request if isinstance(request, str) else glimpse(request))
    if choice := report.mode_choice:
        score = "" if choice.score is None else f" (score {choice.score:.2f})"
        yield line(
            (f"{choice.mode}{score}: {'; '.join(choice.reasons) or 'nothing calls for a plan'}", "dim"), indent=2
        )
    steps = step_rows(report, report.steps, outputs=True)
    specialists = specialist_rows(report.panel, report.panel.specialists) if report.panel else ()
    news = (row for _, row in happenings(report))
    for section in (
        specialists,
        steps,
        news,
        tree_rows(report),
        wait_rows(report, report.waits),
        map(receipt_row, report.decisions),
    ):
        if rows := list(section):
            yield from (BLANK, *rows)
    for gate in report.gates:
        yield from gate_view(gate, report)
    if report.result is not None:
        yield from (BLANK, line(("Result", "bold")), *quotation(readable(result_of(report))))
    if report.answer not in (None, report.result):
        yield from (BLANK, line(("Answer", "bold")), *quotation(readable(report.answer)))
    yield from (BLANK, *outcome_view(report), *next_steps(report, flags))


def result_of(report: Report) -> Json:
    """What a person reads of it: of a question's, only the answer."""
    return report.result.get("answer", report.result) if report.panel else report.result


def receipt_row(receipt: Receipt) -> Text:
    who = dotted(receipt.gate and f"gate {receipt.gate}", receipt.by and f"by {receipt.by}")
    about = (f"  {dotted(who, 'automatic' if receipt.automatic else None)}", "dim")
    if receipt.status == "refused":
        return line(("✗ ", "red"), f"{receipt.signal} refused", about, f"  {receipt.reason}", indent=2)
    held = " sent, and held until a worker takes it up" if receipt.status == "pending" else None
    lack = f"  {receipt.reason}" if receipt.signed and receipt.reason else None
    return line(("◇ ", "yellow"), receipt.signal, held, about, lack, indent=2)


def listings_view(listings: Sequence[Listing]) -> Lines:
    def row(run: Listing) -> tuple[Part, ...]:
        gates = ", ".join([*dict.fromkeys(kind.replace("_", " ") for kind in run.gates), *run.waits])
        status = line(status_mark(run.status), gates and (f" ({gates})", "dim"))
        return (run.id, "bold"), status, run.agent, (relative(run.started_at), "dim"), run.request

    yield from map(cuttable, table(("run", "status", "agent", "started", "request"), map(row, listings)))


def _state(step: StepReport) -> str:
    items = Counter(item.status for item in step.items or ())
    counts = ", ".join(f"{count:,} {status}" for status, count in items.items())
    if step.made_by:
        return f"already made by {step.made_by}"
    if step.kept:
        return dotted(None if step.status == "completed" else step.status, "kept from the run before")
    if step.reused:
        return "reused from an earlier revision"
    if step.status != "completed":
        return dotted(step.status, counts)
    return duration(step.seconds) if step.items is None else counts or "no items"


def _spending(report: Report) -> str:
    used = {name: spend.used for name, spend in report.budget.items()}
    return dotted(
        counted(used["tool_calls"], "tool call") if used.get("tool_calls") else None,
        counted(len(report.model_calls), "model call") if report.model_calls else None,
        counted(used["tokens"], "token") if used.get("tokens") else None,
        f"${used['cost']:.{2 if used['cost'] >= 1 else 4}f}" if used.get("cost") else None,
        f"{duration(used['wall_time'])} of work" if used.get("wall_time") else None,
    )


def _caveats(report: Report) -> Lines:
    for each in report.not_done[:_MOST_NOT_DONE]:
        yield line(("Not done: ", "yellow"), str(each), indent=2)
    if (more := len(report.not_done) - _MOST_NOT_DONE) > 0:
        yield line((f"… and {more:,} more, which --json lists", "yellow"), indent=2)
    for warning in report.warnings:
        yield line(("Warning: ", "yellow"), warning, indent=2)


def _verdict(verdict: Verdict) -> Lines:
    match verdict.status:
        case "passed":
            yield line(("The critic passed the result.", "green"), indent=2)
        case "unavailable":
            yield line(("Not verified: ", "yellow"), verdict.reason or "the critic gave no verdict", indent=2)
        case "failed":
            yield line(("The critic failed the result:", "red"), indent=2)
        case "off":
            pass
    for each in verdict.corrections:
        yield line((f"{each.kind}: ", "bold"), each.description, each.suggestion and f" → {each.suggestion}", indent=4)


def _undoing(undo: UndoReport) -> Lines:
    kinds = (
        ("Undone", "green", undo.undone),
        ("Has no undo", "yellow", undo.no_undo),
        ("Not undone", "red", undo.failed),
    )
    for label, style, writes in kinds:
        for write in writes:
            yield line(
                (f"{label}: ", style), f"{write.step} ({write.tool})", write.error and f": {write.error}", indent=2
            )
