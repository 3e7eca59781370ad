"""What happens to a crew's tasks. Journals hold these for good."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from ..base.data import Flag, Frozen
from ..base.values import Value
from ..runs.events import BaseEvent, ChildEnded, ChildStarted
from .crew import Process

TaskStatus: TypeAlias = Literal["completed", "failed", "rejected", "expired", "exhausted", "cancelled", "skipped"]


class GraphPlace(Frozen):
    rank: int
    """Of the tasks that are due, the lowest goes first. The graph starts at 0."""
    max_visits: int
    has_edges: Flag = False
    follows: tuple[str, ...] = ()
    """The tasks that have an edge to it, other than an edge back."""


class TaskOutline(Frozen):
    id: str
    title: str
    agent: str | None = None
    matches: tuple[int, ...] = ()
    """The positions of the crew's agents, from the best match by words to the worst."""
    dependencies: tuple[str, ...] = ()
    human_input: Flag = False
    typed: Flag = False
    """It has an `output` schema."""
    place: GraphPlace | None = None


class CrewFormed(BaseEvent):
    type: Literal["crew_formed"] = "crew_formed"
    name: str
    process: Process
    agents: tuple[str, ...]
    manager: str | None = None
    delegators: tuple[str, ...] = ()
    tasks: tuple[TaskOutline, ...]
    crew: Value
    """The whole `Crew`, with its inputs filled in."""


class TaskClaimed(BaseEvent):
    """A claim after the first is a handover."""

    type: Literal["task_claimed"] = "task_claimed"
    task: str
    agent: str
    by: Literal["model", "manager", "file", "words", "elimination"]
    reason: str


class TaskReviewed(BaseEvent):
    """Of the task's latest attempt."""

    type: Literal["task_reviewed"] = "task_reviewed"
    task: str
    by: Literal["manager", "person"]
    verdict: Literal["accepted", "rejected", "unavailable"]
    feedback: str = ""


class OutputTyped(BaseEvent):
    """The output of the task's latest attempt, as its schema has it."""

    type: Literal["output_typed"] = "output_typed"
    task: str
    output: Value


class EdgeTaken(BaseEvent):
    """Completes a visit to a task of a graph, and makes its next tasks due."""

    type: Literal["edge_taken"] = "edge_taken"
    task: str
    to: tuple[str, ...]
    when: str | None = None
    by_output: Flag = False
    """The task's output had a say in the choice."""


class TaskFinished(BaseEvent):
    type: Literal["task_finished"] = "task_finished"
    task: str
    status: TaskStatus
    reason: str | None = None


TaskEvent: TypeAlias = TaskClaimed | ChildStarted | ChildEnded | TaskReviewed | OutputTyped | EdgeTaken | TaskFinished


class TasksKept(BaseEvent):
    """In a retry: what happened to the tasks that the earlier run completed."""

    type: Literal["tasks_kept"] = "tasks_kept"
    events: tuple[Annotated[TaskEvent, Field(discriminator="type")], ...] = ()
    earlier_runs: dict[str, tuple[str, ...]] = {}
    """By task: the attempts that are not kept. Their writes may stand all the same."""


CrewEvent: TypeAlias = CrewFormed | TaskClaimed | TaskReviewed | OutputTyped | EdgeTaken | TaskFinished | TasksKept
