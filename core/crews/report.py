"""The parts of a report that tell of tasks and of messages."""

from collections.abc import Callable

from ..budget import Dimension, Ledger
from ..data import Frozen, Json, JsonObject
from ..values import Value
from .board import Board, TaskRecord
from .tree import Tree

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


class MessageReport(Frozen):
    """`status` is pending, completed or failed."""

    id: str
    run: str
    sender: str
    recipient: str | None = None
    intent: str
    text: str
    status: str
    response: Json = None
    error: str | None = None


def task_report(task: TaskRecord, read: Callable[[Value], Json]) -> TaskReport:
    return TaskReport(
        status=task.status,
        agent=task.agent,
        output=task.latest and task.latest.output and read(task.latest.output),
        reason=task.end and task.end.reason,
        claims=tuple(ClaimReport(**vars(claim)) for claim in task.claims),
        reviews=tuple(ReviewReport(**vars(review)) for review in task.reviews),
        runs=tuple(attempt.child.start.child for attempt in task.attempts),
    )


def message_reports(tree: Tree, read: Callable[[Value], Json]) -> tuple[MessageReport, ...]:
    def outcome(message: str) -> JsonObject:
        if not (response := tree.responses.get(message)):
            return {"status": "pending"}
        status = "failed" if response.error else "completed"
        return {"status": status, "response": response.output and read(response.output), "error": response.error}

    return tuple(MessageReport(**vars(message), **outcome(name)) for name, message in tree.messages.items())


def metadata_of(board: Board, ledger: Ledger, exhausted: Dimension | None) -> JsonObject:
    spent = {key: f"{ledger.used[name]:.0f}/{getattr(ledger.limits, name)}" for key, name in _METADATA.items()}
    about = {"name": board.formed.name, "process_type": board.formed.process, "agent_count": len(board.formed.agents)}
    return about | spent | {"budget_exhausted": exhausted is not None}
