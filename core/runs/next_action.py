"""What a run does next. It depends on the run's state alone, so a new execution goes on from its journal."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..approvals.plan_gate import at_plan_gate
from ..policy.dry_run import runnable
from .answers import result_is_stale, wants_answer
from .events import Cause
from .replanning import corrections_of
from .state import RunState


@dataclass(frozen=True)
class Revise:
    """The current revision or turn is not the last, if the run may have another."""

    cause: Cause
    detail: str


Action: TypeAlias = (
    Literal["plan", "take_turn", "plan_gate", "run_steps", "wait_for_children", "conclude", "answer"]
    | Literal["verify", "complete", "end_dry_run"]
    | Revise
)


def next_action(state: RunState) -> Action:
    if state.guidance:
        return Revise("guidance", "\n".join(state.guidance))
    if state.setback or state.outline is None:
        return "take_turn" if state.direct else "plan"
    if state.failure:
        return Revise("failed_step", state.failure)
    if at_plan_gate(state):
        return "plan_gate"
    if state.unfinished(state.nodes):
        return "end_dry_run" if state.setup.options.dry_run and not runnable(state) else "run_steps"
    if state.outline.continues:
        return "take_turn" if state.direct else Revise("stage", "The previous stage has run.")
    if state.ledger.leases:
        return "wait_for_children"
    if state.direct and state.turn_due and len(state.turns) != state.setup.max_iterations:
        return "take_turn"
    if not state.concluded:
        return "conclude"
    if not state.answered and result_is_stale(state):
        return "answer"
    if state.setup.verified and not state.verdict:
        return "verify"
    if state.verdict and state.verdict.status == "failed":
        return Revise("failed_verdict", corrections_of(state.verdict))
    return "answer" if wants_answer(state) and not state.answered else "complete"
