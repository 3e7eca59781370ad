"""What passes between a parent and a child: the lease on the way down, and the account on the way back."""

from ..base.budget import DIMENSIONS, Lease, Ledger
from ..base.data import clip, to_json
from ..contracts.tree import ChildInput, ChildResult, ChildSpec
from ..contracts.workflows import RunRef
from ..runs.events import ChildEnded, ChildStarted, Final, Started, Told
from ..runs.state import RunState

_RESULT_CHARACTERS = 8_000


def budget_refusal(ledger: Ledger, commission: ChildSpec) -> str | None:
    """Why the budget allows no such child."""
    if commission.levels > ledger.limits.depth:
        return "the depth budget allows no further level of agents"
    if commission.how == "spawn" and ledger.lacks("spawns"):
        return "the spawns budget allows no further agent"
    return None


def lease_for(ledger: Ledger, commission: ChildSpec, shares: int = 1, later: int = 0) -> Lease:
    """One of `shares` even parts. The parent first sets aside the cost of the `later` spawns that it has in hand."""
    spawning = commission.how == "spawn"
    lease = ledger.carve(shares, commission.levels, {"steps": later, "tool_calls": later, "spawns": later + spawning})
    trimmed = {
        "spawns": lease.limits.spawns if commission.begets else 0,
        "wall_time": min(lease.limits.wall_time, commission.seconds or lease.limits.wall_time),
    }
    return lease.model_copy(update={"limits": lease.limits.model_copy(update=trimmed)})


def start_of(state: RunState, commission: ChildSpec, lease: Lease, name: str | None = None) -> ChildStarted:
    """A child's id must not depend on timing: after a reset, it is by its id that it finds the writes that it made."""
    child = f"{state.id}/{name or len(state.tree.under(state.id)) + 1}"
    about = commission.model_dump(include={"how", "agent", "title", "task"})
    return ChildStarted(child=child, parent=state.id, lease=lease, **about)


def child_input(parent: RunRef, start: ChildStarted, commission: ChildSpec) -> ChildInput:
    first, *others = commission.events
    assert isinstance(first, Started)
    setup = first.setup.model_copy(update={"limits": start.lease.limits, "hooks": ()})
    first = first.model_copy(update={"run": start.child, "root": parent.root, "title": start.title, "setup": setup})
    return ChildInput(assigned=parent.model_copy(update={"id": start.child}), events=(first, *others))


def child_result(state: RunState) -> ChildResult:
    assert state.stop
    ending = ChildEnded(
        child=state.id,
        status=state.stop.status,
        reason=state.stop.reason,
        exhausted=state.stop.exhausted,
        spent=state.ledger.used,
        usage=tuple(state.usage),
        output=state.result,
        verdict=state.verdict,
        origins=state.policy.origins.everything if state.policy else (),
        wrote=bool(state.writes.made or state.writes.of_children or state.unknown_writes()),
        reused=state.writes.inherited_and_reused,
    )
    return ChildResult(id=state.id, status=ending.status, reason=ending.reason, partial=True, ending=ending)


def never_began(child: str, status: Final, reason: str) -> ChildEnded:
    return ChildEnded(child=child, status=status, reason=reason, spent=dict.fromkeys(DIMENSIONS, 0))


def failure_message(agent: str, end: ChildEnded) -> str:
    """For the parent's model, which cannot raise a budget."""
    why = f"its {end.exhausted} budget ran out" if end.exhausted else end.reason
    return f'"{agent}" ended as {end.status}: {why}'


def result_message(start: ChildStarted, end: ChildEnded) -> Told:
    """What an agent hears when a child that worked alongside it has ended."""
    if end.status != "completed" or end.output is None:
        return Told(text=f"The spawned agent {clip(failure_message(start.agent, end))}", due=True, origins=end.origins)
    result = end.output.data if end.output.inline else end.output.placeholder()
    text = clip(result if isinstance(result, str) else to_json(result), _RESULT_CHARACTERS)
    return Told(
        text=f'The spawned agent "{start.agent}" has finished "{start.title}". Its result:\n{text}',
        due=True,
        origins=end.origins,
    )
