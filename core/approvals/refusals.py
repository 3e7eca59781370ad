"""Which well-formed decisions a run refuses and why, and when it is too late for one."""

from datetime import datetime

from ..runs.events import Approved, Decided, GateClosed, PlanRevised, Refused, RunEvent
from ..runs.replanning import may_replan
from ..runs.state import RunState
from .decisions import Cancel, Decision, Edit, GateDecision, Pause, Resume, receipt_for
from .gates import Gate


def refusal(state: RunState, decision: Decision, now: datetime) -> str | None:
    if decision.id and any(receipt.id == decision.id for receipt in state.receipts):
        return f'a decision with the id "{decision.id}" has been received already'
    if state.stop:
        adds_undo = isinstance(decision, Cancel) and decision.undo and not state.stop.undo
        return None if adds_undo else f"the run is already ending as {state.stop.status}"
    match decision:
        case Cancel():
            return None
        case Pause():
            return "the run is already paused" if state.paused else None
        case Resume() if not state.paused:
            return "the run is not paused: send pause first"
        case Resume() if (decision.guidance or "").strip() and not may_replan(state, "guidance"):
            return "guidance needs a model, and this run has none: resume without it, or cancel"
        case Resume():
            return None
        case _:
            return _gate_refusal(state, decision, now)


def _gate_refusal(state: RunState, decision: GateDecision, now: datetime) -> str | None:
    if gate := state.gates.get(decision.gate):
        return gate.refusal(decision, now)
    gates = ", ".join(f"{gate.id} ({gate.kind})" for gate in list(state.gates.values())[:20])
    now_open = f"open now: {gates}" if gates else "no gate is open"
    if how := state.closed.get(decision.gate):
        return f"gate {decision.gate} was already {how}; {now_open}"
    return f'there is no gate "{decision.gate}"; {now_open}' if decision.gate else f"it names no gate; {now_open}"


def after_edit(state: RunState, edit: Edit, revision: PlanRevised, arrived: datetime) -> list[RunEvent]:
    """Whoever wrote a valid plan has approved it, unless the run went on while the plan was being checked."""
    if reason := refusal(state, edit, arrived):
        return [Refused(receipt=receipt_for(edit, reason))]
    decided = Decided(decision=edit.model_copy(update={"plan": revision.outline.plan.placeholder()}))
    return [decided, revision, Approved(gate=edit.gate, by=edit.by)]


def at_deadline(state: RunState, gate: Gate, *, all_judged: bool) -> list[GateClosed] | None:
    """Closes a gate whose time is up, if it is open. None while a decision, perhaps sent in time, awaits its turn."""
    if not all_judged:
        return None
    return [GateClosed(gate=gate.id, how="expired")] if gate.id in state.gates else []
