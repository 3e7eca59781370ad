"""A gate: all that a person needs in order to decide, and the commands that answer it."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from rich.text import Text

from ....core.approvals.gates import ANSWERS, GateKind
from ....core.approvals.shown import PlannedCall
from ....core.base.paths import shortened
from ....core.reports.gates import CallReport, GateReport
from ....core.reports.report import Report
from ....core.reports.sentences import conditions, headline, in_short, warnings
from .plans import Marks, call_details, plan_view, write_mark
from .text import BLANK, Lines, command, counted, dotted, line, quotation, readable, relative

_TITLES: dict[GateKind, str] = {
    "plan": "Approve this plan?",
    "confirm": "Make these calls?",
    "review": "Accept this output?",
    "question": "A question for you",
    "unknown_write": "Did this write happen?",
}
_WRITTEN_SHOWN = 20
_CHANGES = {"added": ("+ ", "green"), "removed": ("- ", "red")}
_ARGUMENTS = {"reject": "[--feedback TEXT]", "answer": "TEXT", "resolve": "--outcome done|not-done [--output JSON]"}


def gate_view(gate: GateReport, report: Report) -> Lines:
    title = "Make this call?" if gate.kind == "confirm" and len(gate.calls) == 1 else _TITLES[gate.kind]
    yield BLANK
    yield line((f"◆ {title}", "bold yellow"), (f"  {_about(gate)}", "dim"))
    if report.partial:
        yield line(("Some of this may be missing: it is in a store that cannot be read from here.", "red"), indent=2)
    if isinstance(gate.request, str) and gate.request and gate.kind in ("plan", "confirm"):
        yield line(("Request: ", "dim"), shortened(" ".join(gate.request[:2000].split()), 500), indent=2)
    yield from _writes(gate)
    yield from _written(gate)
    if gate.plan and gate.planned:
        yield BLANK
    if gate.cached_at:
        yield line((f"From the cache: this plan was made {relative(gate.cached_at)}.", "magenta"), indent=2)
    if gate.reason:
        yield from quotation(gate.reason)
    if gate.text is not None:
        yield from quotation(readable(gate.text))
    if gate.plan is None:
        for call in gate.planned or gate.calls:
            yield from _call(call, gate, report)
    elif "$stored" not in gate.plan:
        yield from plan_view(gate.plan, gate.levels, _marks(gate, report), gate.inputs, gate.request)
    if gate.changes:
        yield BLANK
        yield line(("Changes since the last revision", "bold"), indent=2)
    for change in gate.changes:
        yield line(_CHANGES.get(change.partition(" ")[0], ("~ ", "yellow")), change, indent=2)
    yield from _votes(gate, report)


def next_steps(report: Report, flags: Sequence[str]) -> Lines:
    """The commands that move a run on. `flags` are those with which they will find the same project."""

    def suggest(signal: str, *more: str) -> Text:
        return command(
            f"{shlex.join(['jalon', signal, report.id, *more, *flags])} {_ARGUMENTS.get(signal, '')}".strip()
        )

    if report.status == "paused":
        yield suggest("resume")
    for gate in report.gates:
        yield from (suggest(signal, "--gate", gate.id) for signal in ANSWERS[gate.kind])
    yield from (suggest("send", name) for name in dict.fromkeys(wait.event for wait in report.waits if wait.event))
    if report.status in ("failed", "exhausted", "expired") and (report.steps or report.tasks or report.retry_of):
        yield suggest("retry")
    if not (report.ended or report.gates or report.status == "paused"):
        yield suggest("watch")


def _writes(gate: GateReport) -> Lines:
    """One sentence for each, ahead of all detail."""
    if writes := [call for call in gate.planned if call.writes]:
        yield BLANK
    width = len(f"{len(writes):,}")
    for number, call in enumerate(writes, 1):
        words, whose = headline(call)
        style = "dim" if call.skipped or call.reused else "bold"
        yield line((f"{number:>{width},}. ", "yellow"), (words, style), whose and (f"  ({whose})", "magenta"), indent=2)
        yield from (line((each, "dim"), indent=width + 4) for each in conditions(call))
        yield from (line((f"! {each}", "bold red"), indent=width + 4) for each in warnings(call))


def _votes(gate: GateReport, report: Report) -> Lines:
    if not gate.signed:
        return
    rows = {
        "Asked by": report.requester and report.requester + ("" if report.requester_proved else " (unsigned)"),
        "Approved by": ", ".join(gate.approved_by),
        "Left out": ", ".join(gate.left_out),
        "Needs": gate.waits_for,
        "May sign": ", ".join(gate.may_approve),
    }
    yield BLANK
    yield from (line((f"{label}: ", "dim"), words, indent=2) for label, words in rows.items() if words)


def _written(gate: GateReport) -> Lines:
    if gate.written:
        yield from (BLANK, line(("Already written", "bold"), indent=2))
    if (more := gate.written_count - len(gate.written[-_WRITTEN_SHOWN:])) > 0:
        yield line((f"… {counted(more, 'earlier write')}", "dim"), indent=2)
    for write in gate.written[-_WRITTEN_SHOWN:]:
        sign = ("? ", "red") if write.unknown else ("✓ ", "green")
        doubt = write.unknown and ("  nobody knows whether it happened", "red")
        yield line(sign, in_short(write.tool, write.args), doubt or None, indent=2)


def _about(gate: GateReport) -> str:
    return dotted(
        f"gate {gate.id}",
        gate.agent and f"agent {gate.agent}",
        f"revision {gate.revision}" if (gate.revision or 1) > 1 else None,
        gate.expires_at and f"expires {relative(gate.expires_at)}",
    )


def _marks(gate: GateReport, report: Report) -> Marks:
    calls: defaultdict[str, list[CallReport | PlannedCall]] = defaultdict(list)
    for call in gate.planned or gate.calls:
        calls[call.step].append(call)
    own_steps = report.steps if gate.run == report.id else {}
    finished = {name for name, step in own_steps.items() if step.status in ("completed", "skipped")}
    return Marks(writes=set(gate.writes), no_undo=gate.no_undo, finished=finished, calls=calls)


def _call(call: CallReport | PlannedCall, gate: GateReport, report: Report) -> Lines:
    if gate.kind == "question":
        return
    step = report.steps.get(call.step) if gate.run == report.id else None
    # Of a child's call the report says nothing, so assume the worst.
    writes = call.writes if isinstance(call, PlannedCall) else step is None or step.writes
    mark = write_mark(call.tool not in gate.no_undo) if writes else ()
    yield BLANK
    yield line(("● ", "yellow"), (call.id, "bold"), (f"  {call.tool}  ", "cyan"), *mark, indent=2)
    yield from call_details(call, 6)
