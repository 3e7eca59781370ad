"""The gates at which a run shows a person what it is about to do, or asks them something."""

from collections.abc import Sequence
from typing import Any

from ...core.approvals.authorize import fitting, foreseeable_writes, to_confirm, why_gated, without_undo
from ...core.approvals.decisions import AnswerDecision, Approve, GateDecision, Reject
from ...core.approvals.gates import Gate, GateKind
from ...core.base.values import Value
from ...core.contracts.calls import PREPARE
from ...core.plans.compiled import Node
from ...core.runs.activity_inputs import prepare_input
from ...core.runs.calls import Outcome, PreparedCall
from ...core.runs.events import Approved
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import PermanentFailure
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

    async def pass_plan(self) -> Reject | None:
        """Returns once the current revision is approved, edited or rejected."""
        state, revision = self._state, self._state.revisions[-1]
        calls = await self._foreseen_calls()
        if state.revisions[-1] is not revision:  # a gate that was open already has been answered by an edit
            return None
        gate, decision = await self._ask(
            "plan",
            "",
            reason=why_gated(state),
            revision=len(state.revisions),
            layout=revision.layout,
            inputs=state.started.inputs,
            cached_at=revision.cached_at,
            calls=calls,
            no_undo=without_undo(state, state.pending_writes()),
        )
        if isinstance(decision, Approve):
            skipped = gate.skipped_by(decision)
            cleared = tuple(call.id for call in gate.calls if call.id not in skipped)
            self._log.record(Approved(gate=gate.id, by=decision.by, cleared=cleared, skipped=tuple(sorted(skipped))))
        return decision if isinstance(decision, Reject) else None

    async def confirm(self, node: Node, calls: Sequence[PreparedCall]) -> set[str]:
        """The calls to skip. Raises PermanentFailure if the person rejects them all."""
        if not (waiting := to_confirm(self._state, node, calls)):
            return set()
        gate, decision = await self._ask("confirm", node.id, calls=waiting, no_undo=without_undo(self._state, [node]))
        if not isinstance(decision, Approve):
            raise PermanentFailure(rejection(decision))
        return gate.skipped_by(decision)

    async def ask_user(self, call: PreparedCall) -> Outcome:
        text = Value.of(call.args.data["question"]) if call.args and call.args.inline else call.args
        _, decision = await self._ask("question", call.id, text=text)
        if isinstance(decision, AnswerDecision):
            return Outcome(status="completed", output=Value.of(decision.text))
        return Outcome.failure(f"the question was {rejection(decision)}")

    async def _ask(self, kind: GateKind, step: str, **shown: Any) -> tuple[Gate, GateDecision]:
        state = self._state
        place = f"{kind}/{state.round}/{step}"
        return await self._gates.ask(Gate(kind=kind, run=state.id, agent=state.setup.agent, place=place, **shown))

    async def _foreseen_calls(self) -> list[PreparedCall]:
        nodes = foreseeable_writes(self._state)
        calls = {node.id: self._state.steps[node.id].calls for node in nodes}
        if unprepared := [node for node in nodes if calls[node.id] is None]:
            preparation = await self._activities.execute(PREPARE, prepare_input(self._state, unprepared), local=True)
            calls |= {step: prepared.calls for step, prepared in preparation.steps.items()}
        return fitting([call for call in ready or () if not call.error] for ready in calls.values())
