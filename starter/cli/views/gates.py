"""A gate: all that a person needs in order to decide, and the commands that answer it."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from rich.text import Text

from ....core.approvals.gates import ANSWERS, GateKind
from ....core.reports.gates import CallReport, GateReport
from ....core.reports.report import Report
from .plans import Marks, call_details, plan_view, write_mark
from .text import BLANK, Lines, command, dotted, line, quotation, readable, relative

_TITLES: dict[GateKind, str] = {
    "plan": "Approve this plan?",
    "confirm": "Make these calls?",
    "review": "Accept this output?",
    "question": "A question for you",
    "unknown_write": "Did this write happen?",
}
_CHANGES = {"added": ("+ ", "green"), "removed": ("- ", "red")}
_ARGUMENTS = {"reject": "[--feedback TEXT]", "answer": "TEXT", "resolve": "--outcome done|not-done [--output JSON]"}


def gate_view(gate: GateReport, report: Report) -> Lines:
    title = "Make this call?" if gate.kind == "confirm" and len(gate.calls) == 1 else _TITLES[gate.kind]
    yield BLANK
    yield line((f"◆ {title}", "bold yellow"), (f"  {_about(gate)}", "dim"))
    if report.partial:
        yield line(("Some of this may be missing: it is in a store that cannot be read from here.", "red"), indent=2)
    if gate.cached_at:
        yield line((f"From the cache: this plan was made {relative(gate.cached_at)}.", "magenta"), indent=2)
    if gate.reason:
        yield from quotation(gate.reason)
    if gate.text is not None:
        yield from quotation(readable(gate.text))
    if gate.plan is None:
        for call in gate.calls:
            yield from _call(call, gate, report)
    elif "$stored" not in gate.plan:
        yield from plan_view(gate.plan, gate.levels, _marks(gate, report), gate.inputs)
    if gate.changes:
        yield BLANK
        yield line(("Changes since the last revision", "bold"), indent=2)
    for change in gate.changes:
        yield line(_CHANGES.get(change.partition(" ")[0], ("~ ", "yellow")), change, indent=2)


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
    if not (report.ended or report.gates or report.status == "paused"):
        yield suggest("watch")


def _about(gate: GateReport) -> str:
    return dotted(
        f"gate {gate.id}",
        gate.agent and f"agent {gate.agent}",
        f"revision {gate.revision}" if (gate.revision or 1) > 1 else None,
        gate.expires_at and f"expires {relative(gate.expires_at)}",
    )


def _marks(gate: GateReport, report: Report) -> Marks:
    calls: defaultdict[str, list[CallReport]] = defaultdict(list)
    for call in gate.calls:
        calls[call.step].append(call)
    own_steps = report.steps if gate.run == report.id else {}
    finished = {name for name, step in own_steps.items() if step.status in ("completed", "skipped")}
    return Marks(writes=set(gate.writes), no_undo=gate.no_undo, finished=finished, calls=calls)


def _call(call: CallReport, gate: GateReport, report: Report) -> Lines:
    if gate.kind == "question":
        return
    step = report.steps.get(call.step) if gate.run == report.id else None
    writes = step is None or step.writes  # of a child's call the report says nothing, so assume the worst
    mark = write_mark(call.tool not in gate.no_undo) if writes else ()
    yield BLANK
    yield line(("● ", "yellow"), (call.id, "bold"), (f"  {call.tool}  ", "cyan"), *mark, indent=2)
    yield from call_details(call, 6)
