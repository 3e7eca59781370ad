"""The gates at which a run shows a person what it is about to do, or asks them something."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ...core.approvals.authorize import CHANGED, authorize, to_confirm
from ...core.approvals.decisions import AnswerDecision, Approve, Edit, GateDecision, Reject
from ...core.approvals.gates import Gate, GateKind
from ...core.approvals.plan_gate import fitting, foreseeable_writes, why_gated, without_undo
from ...core.base.values import Value
from ...core.contracts.calls import DESCRIBE_CALLS, PREPARE
from ...core.plans.compiled import Node
from ...core.runs.activity_inputs import look_ahead, prepare_input, prepared_calls
from ...core.runs.calls import Outcome, PreparedCall
from ...core.runs.events import Approved
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import Refusal
from ..engine.gates import Gates


def rejection(decision: GateDecision) -> str:
    feedback = isinstance(decision, Reject) and (decision.feedback or "").strip()
    return "rejected" + (f" by {decision.by}" if decision.by else "") + (f": {feedback}" if feedback else "")


class ApprovalGates:
    def __init__(self, activities: ActivityRunner, gates: Gates) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._gates = gates

    @property
    def has_plan_gate(self) -> bool:
        return self._exists(self._place("plan", ""))

    async def pass_plan(self) -> Reject | None:
        """Returns once the current revision is approved, edited or rejected."""
        state, revision = self._state, self._state.revisions[-1]
        calls = await self._foreseen_calls()
        ahead = await self._describe(self._place("plan", ""), state.unfinished(state.nodes), calls)
        if state.revisions[-1] is not revision:  # a gate that was open already has been answered by an edit
            return None
        gate, decision = await self._ask(
            "plan",
            self._place("plan", ""),
            reason=why_gated(state),
            revision=len(state.revisions),
            layout=revision.layout,
            inputs=state.started.inputs,
            cached_at=revision.cached_at,
            calls=calls,
            no_undo=without_undo(state, state.pending_writes()),
            **ahead,
        )
        if isinstance(decision, Approve):
            skipped = gate.skipped_by(decision)
            cleared = tuple(call.id for call in gate.calls if call.id not in skipped)
            self._log.record(Approved(gate=gate.id, by=decision.by, cleared=cleared, skipped=tuple(sorted(skipped))))
        return decision if isinstance(decision, Reject) else None

    async def confirm(self, node: Node, calls: Sequence[PreparedCall]) -> bool:
        """True once each call is allowed or left out, and False after an edit. Raises Refusal if they are rejected."""
        state, place = self._state, self._place("confirm", node.id)
        if not (waiting := to_confirm(state, calls)):
            return True
        while (answer := state.answers.get((state.id, place))) and isinstance(answer[1], Approve | Edit):
            place += "+"  # that answer was about other calls of this step
        reason = "A value has changed since it was approved." if authorize(state, waiting[0]) is CHANGED else None
        ahead = await self._describe(place, [node], waiting)
        # From the calls themselves: looking ahead may take one for the reuse of an equal write, and not judge it.
        ahead["approvers"] = tuple(
            dict.fromkeys(who for call in waiting if call.ruling for who in call.ruling.approvers)
        )
        _, decision = await self._ask(
            "confirm", place, reason=reason, calls=waiting, no_undo=without_undo(state, [node]), **ahead
        )
        if isinstance(decision, Reject):
            raise Refusal(rejection(decision), by="person")
        return isinstance(decision, Approve)

    async def describe_rest(self) -> Value:
        """The calls that a dry run leaves unmade."""
        state = self._state
        ahead = look_ahead(state, rest := state.unfinished(state.nodes), prepared_calls(state, rest))
        return (await self._activities.execute(DESCRIBE_CALLS, ahead, local=True)).planned

    async def ask_user(self, call: PreparedCall) -> Outcome:
        text = Value.of(call.args.data["question"]) if call.args and call.args.inline else call.args
        _, decision = await self._ask("question", self._place("question", call.id), text=text)
        if isinstance(decision, AnswerDecision):
            return Outcome(status="completed", output=Value.of(decision.text))
        return Outcome.failure(f"the question was {rejection(decision)}")

    def _exists(self, place: str) -> bool:
        state = self._state
        return state.gate_at(state.id, place) is not None or (state.id, place) in state.answers

    def _place(self, kind: GateKind, step: str) -> str:
        return f"{kind}/{self._state.round}/{step}"

    async def _ask(self, kind: GateKind, place: str, **shown: Any) -> tuple[Gate, GateDecision]:
        state = self._state
        # A child's request holds the outputs of the tasks before it, which would bury its writes.
        request = Value.of(state.started.title) if state.started.root else state.started.request
        gate = Gate(kind=kind, run=state.id, agent=state.setup.agent, place=place, request=request, **shown)
        return await self._gates.ask(gate)

    async def _describe(self, place: str, nodes: Sequence[Node], calls: Sequence[PreparedCall]) -> dict[str, Any]:
        """What a gate shows of the calls ahead. One that is open already, or answered, needs nothing."""
        state = self._state
        if self._exists(place) or not self._log.is_current("describe"):
            return {}
        by_step = {step: list(its) for step, its in groupby(calls, lambda call: call.step)}
        ahead = await self._activities.execute(DESCRIBE_CALLS, look_ahead(state, nodes, by_step), local=True)
        return dict(ahead)

    async def _foreseen_calls(self) -> list[PreparedCall]:
        nodes = foreseeable_writes(self._state)
        calls = {node.id: self._state.steps[node.id].calls for node in nodes}
        if unprepared := [node for node in nodes if calls[node.id] is None]:
            preparation = await self._activities.execute(PREPARE, prepare_input(self._state, unprepared), local=True)
            calls |= {step: prepared.calls for step, prepared in preparation.steps.items()}
        return fitting([call for call in ready or () if not call.error] for ready in calls.values())
