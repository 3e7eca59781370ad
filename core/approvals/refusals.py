"""Which well-formed decisions a run refuses, and why."""

from datetime import datetime

from ..runs.replanning import may_replan
from ..runs.state import RunState
from .decisions import Cancel, Decision, GateDecision, Pause, Resume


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
