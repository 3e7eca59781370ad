"""What happens to a crew's tasks. Journals hold these for good."""

from typing import Literal, TypeAlias

from ..base.data import Flag, Frozen
from ..base.values import Value
from ..runs.events import BaseEvent
from .crew import Process

TaskStatus: TypeAlias = Literal["completed", "failed", "rejected", "expired", "exhausted", "cancelled", "skipped"]


class TaskOutline(Frozen):
    id: str
    title: str
    agent: str | None = None
    matches: tuple[int, ...] = ()
    """The positions of the crew's agents, from the best match by words to the worst."""
    dependencies: tuple[str, ...] = ()
    human_input: Flag = False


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


class TaskFinished(BaseEvent):
    type: Literal["task_finished"] = "task_finished"
    task: str
    status: TaskStatus
    reason: str | None = None


CrewEvent: TypeAlias = CrewFormed | TaskClaimed | TaskReviewed | TaskFinished
