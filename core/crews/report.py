"""The parts of a report that tell of a crew and its tasks."""

from ..base.budget import Dimension, Ledger
from ..base.data import Frozen, Json, JsonObject
from ..base.values import Reader
from .state import CrewState, TaskRecord

_METADATA: dict[str, Dimension] = {
    "budget_tool_calls": "tool_calls",
    "budget_delegation_depth": "depth",
    "budget_tokens": "tokens",
    "budget_spawned": "spawns",
}


class ClaimReport(Frozen):
    agent: str
    by: str
    reason: str


class ReviewReport(Frozen):
    by: str
    verdict: str
    feedback: str = ""


class EdgeReport(Frozen):
    to: tuple[str, ...]
    when: str | None = None


class TaskReport(Frozen):
    """`status` is pending, running, skipped, or one that a run can end with."""

    status: str
    agent: str | None = None
    output: Json = None
    reason: str | None = None
    claims: tuple[ClaimReport, ...] = ()
    reviews: tuple[ReviewReport, ...] = ()
    runs: tuple[str, ...] = ()
    """One for each attempt."""
    edges: tuple[EdgeReport, ...] = ()
    """In a graph: the one that it took after each visit."""


def task_report(task: TaskRecord, read: Reader) -> TaskReport:
    return TaskReport(
        status=task.status,
        agent=task.agent,
        output=task.output and read(task.output),
        reason=task.end and task.end.reason,
        claims=tuple(ClaimReport(**vars(claim)) for claim in task.claims),
        reviews=tuple(ReviewReport(**vars(review)) for review in task.reviews),
        runs=tuple(attempt.child.start.child for attempt in task.attempts),
        edges=tuple(EdgeReport(to=edge.to, when=edge.when) for edge in task.edges),
    )


def metadata_of(crew_state: CrewState, ledger: Ledger, exhausted: Dimension | None) -> JsonObject:
    spent = {key: f"{ledger.used[name]:.0f}/{getattr(ledger.limits, name)}" for key, name in _METADATA.items()}
    about = {
        "name": crew_state.formed.name,
        "process_type": crew_state.formed.process,
        "agent_count": len(crew_state.formed.agents),
    }
    return about | spent | {"budget_exhausted": exhausted is not None}
