"""What people decided at a run's own gates, in words for a model."""

from collections.abc import Iterator

from ..base.paths import listed
from ..runs.state import RunState
from .decisions import AnswerDecision, Approve, GateDecision
from .gates import Gate


def said_at_gates(state: RunState) -> Iterator[str]:
    """Their answers, and the calls that they left out. Both override the request."""
    for gate, decision in _decided(state):
        if isinstance(decision, AnswerDecision):
            yield f"Their answer to the question of step {gate.place.split('/', 2)[-1]}: {decision.text}"
        elif isinstance(decision, Approve) and decision.skip:
            yield f"They left out {listed(sorted(gate.skipped_by(decision)))}, which must not be done"


def approvals_given(state: RunState) -> Iterator[str]:
    for gate, decision in _decided(state):
        if isinstance(decision, Approve):
            skipped = gate.skipped_by(decision)
            calls = [call.id for call in gate.calls if call.id not in skipped]
            what = f"revision {gate.revision} of the plan" if gate.kind == "plan" else listed(calls)
            if calls or gate.kind == "plan":
                yield f"{decision.by or 'A person'} approved {what}{' in advance, unread' * decision.automatic}"


def _decided(state: RunState) -> list[tuple[Gate, GateDecision]]:
    return [each for (run, _), each in state.answers.items() if run == state.id]
