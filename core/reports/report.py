"""The report of a run: its state as users and their programs read it."""

from ..approvals.decisions import Receipt
from ..approvals.shown import PlannedCall
from ..base.budget import DIMENSIONS, Dimension, Usage
from ..base.data import Frozen, Json, JsonObject
from ..base.limits import MAX_PAYLOAD_BYTES, PAYLOAD_BYTES
from ..base.values import Allowance, Reader
from ..crews.report import TaskReport, metadata_of, task_report
from ..journal.batches import RunKind
from ..kinds import AnyRunState
from ..runs.answers import NotDone, not_done, standing_answer
from ..runs.calls import Outcome
from ..runs.events import Status
from ..runs.modes import Mode, ModeChoice
from ..runs.state import RunState
from ..runs.steps import StepRecord
from ..runs.verdicts import Verdict
from ..specialists.state import PanelReport
from ..waits.wait import Wait
from .gates import GateReport, gate_report, planned_calls
from .inputs import inputs_of, with_real_inputs
from .tree import ChildReport, MessageReport, Spend, child_report, message_reports

FINAL: frozenset[Status] = frozenset({"completed", "failed", "rejected", "expired", "exhausted", "cancelled"})


class ItemReport(Frozen):
    status: str
    args: Json = None
    output: Json = None
    error: str | None = None
    seconds: float = 0
    reused: bool = False
    refused_by: str | None = None
    """`policy` or `person`."""
    made_by: str | None = None
    """The run that had already made the write with this `once` key."""


class StepReport(ItemReport):
    """`status` is pending, running, completed, failed, skipped, cancelled, or unknown for an unsettled write."""

    tool: str | None = None
    level: int = 0
    writes: bool = False
    kept: bool = False
    """It finished in the run that this one retries."""
    items: tuple[ItemReport, ...] | None = None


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


class Report(Frozen):
    id: str
    kind: RunKind = "run"
    status: Status
    reason: str | None = None
    agent: str = ""
    thread: str | None = None
    joined: str | None = None
    """Of a call: the run that had an equal write already, and whose outcome stands for this one's."""
    request: Json = None
    requester: str | None = None
    requester_proved: bool = False
    """By a signature. Otherwise the name is only claimed."""
    retry_of: str | None = None
    inputs: JsonObject = {}
    mode: Mode | None = None
    mode_choice: ModeChoice | None = None
    result: Json = None
    answer: Json = None
    """Words written after the work, for the person who asked."""
    not_done: tuple[NotDone, ...] = ()
    warnings: tuple[str, ...] = ()
    plan: JsonObject | None = None
    revision: int = 0
    cached: bool = False
    gates: tuple[GateReport, ...] = ()
    waits: tuple[Wait, ...] = ()
    """What its steps, and those of the runs under it, wait for besides a person."""
    steps: dict[str, StepReport] = {}
    verdict: Verdict = Verdict(status="off")
    budget: dict[Dimension, Spend] = {}
    exhausted: Dimension | None = None
    model_calls: tuple[Usage, ...] = ()
    decisions: tuple[Receipt, ...] = ()
    undo: UndoReport | None = None
    dry_run: tuple[PlannedCall, ...] | None = None
    """Set in a dry run: the calls that it did not make, each with what would be decided of it."""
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


def report_of(state: AnyRunState, read: Reader) -> Report:
    """Reads what matters most first, since a reader may run out of room."""
    stop, revision = state.ended and state.stop, state.revisions[-1] if state.revisions else None
    report = Report(
        id=state.id,
        kind=state.started.kind,
        status=state.status,
        reason=stop and stop.reason,
        agent=state.setup.agent,
        thread=state.started.thread,
        joined=state.started.joined,
        gates=tuple(gate_report(gate, state.writes, read) for gate in state.gates.values()),
        waits=tuple(state.waits.open.values()),
        result=state.result and read(state.result),
        answer=(words := standing_answer(state)) and read(words),
        not_done=tuple(not_done(state)),
        warnings=tuple(state.warnings),
        request=read(state.started.request),
        requester=state.started.requester and state.started.requester.name,
        requester_proved=bool(state.started.requester and state.started.requester.proved),
        retry_of=state.started.retry and state.started.retry.run,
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
        dry_run=planned_calls(state.dry_run, read) if state.setup.options.dry_run else None,
        undo=_undo(state) if state.stop and state.stop.undo else None,
        tasks={name: task_report(task, read) for name, task in state.crew.tasks.items()} if state.crew else {},
        children=tuple(child_report(child, read) for child in state.tree.children.values()),
        messages=message_reports(state.tree, read),
        metadata=metadata_of(state.crew, state.ledger, stop and stop.exhausted) if state.crew else {},
        panel=state.ask and state.ask.report(state.concluded, state.ended is not None),
        started_at=state.started.at,
        ended_at=state.ended and state.ended.at,
    )
    inputs = inputs_of(state, report.plan)
    return report.model_copy(update={"inputs": inputs, "plan": with_real_inputs(report.plan, inputs)})


def carried_report(state: AnyRunState, notice: str | None) -> Report:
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
        "waits": report.waits[:50],
        "decisions": report.decisions[-50:],
        "model_calls": (),
        "undo": None,
        "not_done": report.not_done[:50],
        "warnings": report.warnings[:50],
    }
    return report.model_copy(update={**lists, "tasks": {}, "children": (), "messages": (), "partial": True})


def _outcome(outcome: Outcome, read: Reader) -> JsonObject:
    return {
        "output": outcome.output and read(outcome.output),
        "args": outcome.args and read(outcome.args),
        "error": outcome.error,
        "seconds": outcome.seconds,
        "reused": outcome.reused,
        "refused_by": outcome.refused_by,
        "made_by": outcome.made_by,
    }


def _step(state: RunState, record: StepRecord, read: Reader) -> StepReport:
    node, items = record.node, sorted(record.items.items())
    return StepReport(
        status=record.status,
        tool=node.tool,
        level=node.level,
        writes=state.is_write(node),
        kept=record.kept,
        **(_outcome(record.outcome, read) if record.outcome else {}),
        items=tuple(ItemReport(status=item.status, **_outcome(item, read)) for _, item in items) if node.each else None,
    )


def _no_verdict(state: RunState) -> Verdict:
    if state.setup.verified:
        return Verdict(status="unavailable", reason="no result has reached the critic")
    return Verdict(status="off")


def _budget(state: RunState) -> dict[Dimension, Spend]:
    ledger = state.ledger
    return {
        name: Spend(used=round(ledger.used[name], 6 if name == "cost" else 3), limit=getattr(ledger.limits, name))
        for name in DIMENSIONS
    }


def _undo(state: RunState) -> UndoReport:
    lists: dict[str, list[WriteReport]] = {"undone": [], "no_undo": [], "failed": []}
    for position, write in reversed(list(enumerate(state.writes.made))):
        undone = state.writes.undone.get(position)
        entry = WriteReport(run=write.run, step=write.step, tool=write.tool, error=undone and undone.error)
        if undone or not write.has_undo:
            lists["no_undo" if not undone else "failed" if undone.error else "undone"].append(entry)
    own = ((state.id, *each) for each in state.unknown_writes())
    for run, step, tool in (*((write.run, write.step, write.tool) for write in state.writes.unknown.values()), *own):
        error = "nobody knows whether it happened, so it was left alone"
        lists["failed"].insert(0, WriteReport(run=run, step=step, tool=tool, error=error))
    return UndoReport.model_validate(lists)
