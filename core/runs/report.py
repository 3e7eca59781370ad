"""The report of a run: its state as users and their programs read it."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeAlias

from ..budget import DIMENSIONS, Dimension, Usage
from ..crews.report import MessageReport, TaskReport, message_reports, metadata_of, task_report
from ..crews.tree import Child
from ..data import Frozen, Json, JsonObject
from ..journal import RunKind
from ..limits import MAX_PAYLOAD_BYTES, PAYLOAD_BYTES
from ..panels.inquiry import PanelReport
from ..values import STORED, Allowance, Value
from ..verdicts import Verdict
from .calls import Outcome, call_id
from .decisions import Receipt
from .events import Status
from .gates import Gate, GateKind
from .modes import Mode, ModeChoice
from .state import RunState
from .steps import StepRecord

Reader: TypeAlias = Callable[[Value], Json]
FINAL: frozenset[Status] = frozenset({"completed", "failed", "rejected", "expired", "exhausted", "cancelled"})
_SHOWN = {"step", "item", "tool", "preview"}


class CallReport(Frozen):
    id: str
    step: str
    item: int | None = None
    tool: str | None = None
    args: Json = None
    preview: str | None = None


class GateReport(Frozen):
    id: str
    kind: GateKind
    run: str = ""
    agent: str = ""
    reason: str | None = None
    expires_at: datetime | None = None
    calls: tuple[CallReport, ...] = ()
    no_undo: tuple[str, ...] = ()
    revision: int | None = None
    plan: JsonObject | None = None
    inputs: Json = None
    levels: tuple[tuple[str, ...], ...] = ()
    writes: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    cached: bool = False
    cached_at: datetime | None = None
    text: Json = None
    """The question to answer, or the output to review."""


class ItemReport(Frozen):
    status: str
    args: Json = None
    output: Json = None
    error: str | None = None
    seconds: float = 0
    reused: bool = False


class StepReport(ItemReport):
    """`status` is pending, running, completed, failed, skipped, cancelled, or unknown for an unsettled write."""

    tool: str | None = None
    level: int = 0
    writes: bool = False
    items: tuple[ItemReport, ...] | None = None


class Spend(Frozen):
    used: int | float
    limit: int | float | None = None


class WriteReport(Frozen):
    run: str
    step: str
    tool: str
    error: str | None = None


class UndoReport(Frozen):
    """Each list is in the order of undoing: newest first."""

    undone: tuple[WriteReport, ...] = ()
    no_undo: tuple[WriteReport, ...] = ()
    failed: tuple[WriteReport, ...] = ()


class ChildReport(Frozen):
    id: str
    parent: str = ""
    how: str
    agent: str
    title: str
    task: str | None = None
    status: str
    reason: str | None = None
    output: Json = None
    budget: dict[Dimension, Spend] = {}
    """Its lease, and what it and its own children have spent of it."""


class Report(Frozen):
    id: str
    kind: RunKind = "run"
    status: Status
    reason: str | None = None
    agent: str = ""
    request: Json = None
    mode: Mode | None = None
    mode_choice: ModeChoice | None = None
    result: Json = None
    plan: JsonObject | None = None
    revision: int = 0
    cached: bool = False
    gates: tuple[GateReport, ...] = ()
    steps: dict[str, StepReport] = {}
    verdict: Verdict = Verdict(status="off")
    budget: dict[Dimension, Spend] = {}
    exhausted: Dimension | None = None
    model_calls: tuple[Usage, ...] = ()
    decisions: tuple[Receipt, ...] = ()
    undo: UndoReport | None = None
    tasks: dict[str, TaskReport] = {}
    children: tuple[ChildReport, ...] = ()
    """All the runs under this one, in the order in which they started."""
    messages: tuple[MessageReport, ...] = ()
    panel: PanelReport | None = None
    metadata: JsonObject = {}
    started_at: str | None = None
    ended_at: str | None = None
    notice: str | None = None
    """Why the run cannot go on just now, such as a store that is down."""
    partial: bool = False
    """It was made without the store, and lacks something: a large value stands as `{"$stored": digest, …}`."""

    @property
    def ended(self) -> bool:
        return self.status in FINAL


def report_of(state: RunState, read: Reader) -> Report:
    """Reads what matters most first, since a reader may run out of room."""
    stop, revision = state.ended and state.stop, state.revisions[-1] if state.revisions else None
    return Report(
        id=state.id,
        kind=state.started.kind,
        status=state.status,
        reason=stop and stop.reason,
        agent=state.setup.agent,
        gates=tuple(gate_report(gate, read) for gate in state.gates.values()),
        result=state.result and read(state.result),
        request=read(state.started.request),
        mode=state.choice and state.choice.mode,
        mode_choice=state.choice,
        plan=revision and read(revision.outline.plan),
        revision=len(state.revisions),
        cached=bool(revision and state.revisions[0].origin == "cache"),
        steps={name: _step(state, record, read) for name, record in state.steps.items()},
        verdict=state.verdict or _no_verdict(state),
        budget=_budget(state),
        exhausted=stop and stop.exhausted,
        model_calls=tuple(state.usage),
        decisions=tuple(state.receipts),
        undo=_undo(state) if state.stop and state.stop.undo else None,
        tasks={name: task_report(task, read) for name, task in state.board.tasks.items()} if state.board else {},
        children=tuple(_child(child, read) for child in state.tree.children.values()),
        messages=message_reports(state.tree, read),
        metadata=metadata_of(state.board, state.ledger, stop and stop.exhausted) if state.board else {},
        panel=state.inquiry and state.inquiry.report(state.concluded, state.ended is not None),
        started_at=state.started.at,
        ended_at=state.ended and state.ended.at,
    )


def carried_report(state: RunState, notice: str | None) -> Report:
    """As much of the report as one payload carries."""
    allowance = Allowance(PAYLOAD_BYTES)
    report = report_of(state, allowance.read)
    report = report.model_copy(update={"notice": notice, "partial": not allowance.complete})
    if len(report.wire()) <= MAX_PAYLOAD_BYTES:
        return report
    gates = tuple(GateReport(id=gate.id, kind=gate.kind, run=gate.run) for gate in report.gates)
    lists: JsonObject = {
        "steps": {},
        "gates": gates,
        "decisions": report.decisions[-50:],
        "model_calls": (),
        "undo": None,
    }
    return report.model_copy(update={**lists, "tasks": {}, "children": (), "messages": (), "partial": True})


def gate_report(gate: Gate, read: Reader) -> GateReport:
    layout: JsonObject = read(gate.layout) if gate.layout else {}
    laid_out: JsonObject = {"plan": layout} if STORED in layout else layout
    return GateReport(
        **gate.model_dump(include={"id", "kind", "run", "agent", "reason", "expires_at", "no_undo", "revision"}),
        **laid_out,
        calls=tuple(
            CallReport(id=call.id, args=call.args and read(call.args), **call.model_dump(include=_SHOWN))
            for call in gate.calls
        ),
        inputs=gate.inputs and read(gate.inputs),
        cached=gate.cached_at is not None,
        cached_at=gate.cached_at,
        text=gate.text and read(gate.text),
    )


def _outcome(outcome: Outcome, read: Reader) -> JsonObject:
    return {
        "output": outcome.output and read(outcome.output),
        "args": outcome.args and read(outcome.args),
        "error": outcome.error,
        "seconds": outcome.seconds,
        "reused": outcome.reused,
    }


def _step(state: RunState, record: StepRecord, read: Reader) -> StepReport:
    node, items = record.node, sorted(record.items.items())
    return StepReport(
        status=record.status,
        tool=node.tool,
        level=node.level,
        writes=state.is_write(node),
        **(_outcome(record.outcome, read) if record.outcome else {}),
        items=tuple(ItemReport(status=item.status, **_outcome(item, read)) for _, item in items) if node.each else None,
    )


def _no_verdict(state: RunState) -> Verdict:
    if state.setup.verified:
        return Verdict(status="unavailable", reason="no result has reached the critic")
    return Verdict(status="off")


def _budget(state: RunState) -> dict[Dimension, Spend]:
    ledger = state.ledger
    return {name: Spend(used=round(ledger.used[name], 3), limit=getattr(ledger.limits, name)) for name in DIMENSIONS}


def _undo(state: RunState) -> UndoReport:
    lists: dict[str, list[WriteReport]] = {"undone": [], "no_undo": [], "failed": []}
    for position, write in reversed(list(enumerate(state.writes))):
        undone = state.undone.get(position)
        entry = WriteReport(run=write.run, step=write.step, tool=write.tool, error=undone and undone.error)
        if undone or not write.has_undo:
            lists["no_undo" if not undone else "failed" if undone.error else "undone"].append(entry)
    own = (
        (state.id, call_id(name, item), record.node.tool)
        for name, record in state.steps.items()
        for item, outcome in (*record.items.items(), (None, record.outcome))
        if outcome and outcome.status == "unknown"
    )
    for run, step, tool in (*((write.run, write.step, write.tool) for write in state.tree.doubts), *own):
        error = "nobody knows whether it happened, so it was left alone"
        lists["failed"][:0] = [WriteReport(run=run, step=step, tool=tool, error=error)] if tool else []
    return UndoReport.model_validate(lists)


def _child(child: Child, read: Reader) -> ChildReport:
    start, end, limits = child.start, child.end, child.start.lease.limits
    return ChildReport(
        id=start.child,
        **start.model_dump(include={"parent", "how", "agent", "title", "task"}),
        status=end.status if end else "running",
        reason=end and end.reason,
        output=end and end.output and read(end.output),
        budget={
            name: Spend(used=round(child.spent.get(name, 0), 3), limit=getattr(limits, name)) for name in DIMENSIONS
        },
    )
