"""How a retry's state takes in what it carries over."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..runs import events as e
from ..runs.steps import StepRecord

if TYPE_CHECKING:
    from ..runs.state import RunState


@dataclass
class RetryState:
    settled: dict[str, e.WriteSettled] = field(default_factory=dict[str, e.WriteSettled])
    """By key: what became of the writes and undos that the earlier run left in doubt."""
    carried_over: bool = False


def carry_over(state: "RunState", event: e.CarriedOver) -> None:
    """No approval comes with it, and no spending."""
    state.retry.carried_over = True
    state.revisions, state.turns = [event.revision] if event.revision else [], list(event.turns)
    if latest := event.revision or next(reversed(event.turns), None):
        state.outline, state.phase = latest.outline, "running"
    state.messages, state.guidance = list(event.messages), list(event.guidance)
    state.approvals.objected, state.approvals.editors = event.objected, set(event.editors)
    state.waits.kept = [*event.events, *(each for each in state.waits.kept if each.id not in event.event_ids)]
    state.waits.seen.update(event.event_ids)

    writes, nodes = {write.key: write for write in event.writes}, {node.id: node for node in state.nodes}
    kept = {
        step.node.id: StepRecord(
            nodes.get(step.node.id, step.node),
            outcome=step.outcome,
            items=dict(step.items),
            writes=[writes[key] for key in step.writes],
            kept=step.outcome is not None,
        )
        for step in event.steps
    }
    state.steps = {name: record for name, record in kept.items() if name not in nodes}
    state.steps |= {name: kept.get(name) or StepRecord(node) for name, node in nodes.items()}

    # They are this run's to undo, and those of no kept step are there to be reused.
    state.writes.made += event.writes
    state.writes.inherited = event.writes
    accounted = state.steps.values() if state.direct else (state.steps[name] for name in nodes)
    state.writes.start_over(write for record in accounted for write in record.writes)
