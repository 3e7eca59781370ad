"""Which well-formed decisions a run refuses and why, what the others count for, and when it is too late for one."""

from collections.abc import Sequence
from datetime import datetime

from ..base.data import clip, to_json
from ..runs.events import Approved, CallsEdited, Decided, GateClosed, PlanRevised, Refused, RunEvent, Told, Voted
from ..runs.replanning import may_replan
from ..runs.state import RunState
from .decisions import Approve, Cancel, Decision, Edit, GateDecision, Pause, Resolve, Resume, receipt_for
from .gates import Gate
from .votes import Signatory, Vote, Voting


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


def after_edit(
    state: RunState, edit: Edit, change: PlanRevised | CallsEdited, arrived: datetime, who: Signatory | None = None
) -> list[RunEvent]:
    """The run may have gone on while the edit was checked. One that is no approval meets `authorize` afresh."""
    if reason := refusal(state, edit, arrived):
        return [Refused(receipt=receipt_for(edit, reason))]
    if isinstance(change, CallsEdited):
        words = f"A person changed the arguments of your call of {change.calls[0].tool}: {to_json(edit.set)}"
        return [Decided(decision=edit, signatory=who), change, *([Told(text=clip(words))] if state.direct else [])]
    kept = edit if edit.plan is None else edit.model_copy(update={"plan": change.outline.plan.placeholder()})
    approval = [Approved(gate=edit.gate, by=edit.by)] if state.setup.edits_approve else []
    return [Decided(decision=kept, signatory=who), change, *approval]


def at_deadline(state: RunState, gate: Gate, *, all_judged: bool) -> list[GateClosed] | None:
    """Closes a gate whose time is up, if it is open. None while a decision, perhaps sent in time, awaits its turn."""
    if not all_judged:
        return None
    return [GateClosed(gate=gate.id, how="expired")] if gate.id in state.gates else []


def voting_at(state: RunState, gate: Gate) -> Voting | None:
    """For a gate that is about to open."""
    if (electorate := state.setup.approvers) is None:
        return None
    name, proved = (asker.name, asker.proved) if (asker := state.started.requester) else (None, False)
    return Voting.on(gate.approvers, electorate, name, proved=proved, editors=state.approvals.editors)


def counted(
    state: RunState, decision: Decision, who: Signatory, voters: Sequence[Signatory | None]
) -> Decided | Voted | Refused:
    """What comes of a decision that `who` has signed. `voters` is what its gate's votes still prove."""
    decision = decision.model_copy(update={"by": who.name})
    if not (isinstance(decision, GateDecision) and (voting := state.gates[decision.gate].voting)):
        return Decided(decision=decision, signatory=who)
    voting = voting.without(lapsed := voting.lapsed(voters))
    if reason := voting.refusal(decision, who):
        return Refused(receipt=receipt_for(decision, reason).model_copy(update={"signed": True}))
    if isinstance(decision, Approve | Resolve) and voting.with_vote(Vote(decision=decision, signatory=who)).unmet:
        return Voted(decision=decision, signatory=who, lapsed=lapsed)
    return Decided(decision=decision, signatory=who, lapsed=lapsed)
