"""Which of a crew's tasks a retry keeps. It keeps their events, which any process reads as its own."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..crews.events import EdgeTaken, TaskEvent, TaskFinished, TasksKept
from ..crews.state import CrewState
from ..kinds import AnyRunState, Event
from ..runs.events import ChildEnded, ChildStarted
from ..runs.tree_state import is_within


class _Visit(NamedTuple):
    """All that happened to a task, from when it was due until it completed. Only a graph has several for one task."""

    task: str
    events: list[TaskEvent]

    @property
    def runs(self) -> list[str]:
        return [event.child for event in self.events if isinstance(event, ChildStarted)]


def kept_tasks(old: AnyRunState, journal: Iterable[Event], from_task: str | None = None) -> TasksKept:
    """`old` has every write settled, and `journal` has its events."""
    assert old.crew
    visits, standing = list(_completed(journal)), {write.key for write in old.writes.standing}
    undone_in = {write.run for write in old.writes.made if write.key not in standing}
    chosen = next((visit for visit in reversed(visits) if visit.task == from_task), None)
    kept: list[_Visit] = []
    for visit in visits:
        runs = [*old.crew.tasks[visit.task].earlier_runs, *visit.runs]
        has_lapsed = visit is chosen or any(is_within(writer, run) for writer in undone_in for run in runs)
        if not has_lapsed and _has_its_dependencies(old.crew, visit, kept):
            kept.append(visit)
        elif old.crew.formed.process != "parallel":  # each later task has seen its output, or was chosen by it
            break
    still = {run for visit in kept for run in visit.runs}
    tried = {name: (*task.earlier_runs, *task.runs) for name, task in old.crew.tasks.items()}
    given_up = {name: tuple(run for run in runs if run not in still) for name, runs in tried.items()}
    return TasksKept(events=tuple(event for visit in kept for event in visit.events), earlier_runs=given_up)


def _has_its_dependencies(crew_state: CrewState, visit: _Visit, kept: list[_Visit]) -> bool:
    return set(crew_state.tasks[visit.task].outline.dependencies) <= {each.task for each in kept}


def _completed(journal: Iterable[Event]) -> Iterator[_Visit]:
    """In the order in which they completed."""
    under_way: dict[str, list[TaskEvent]] = {}
    task_of: dict[str, str | None] = {}
    for event in _of_tasks(journal):
        if isinstance(event, ChildStarted):
            task_of[event.child] = event.task
        task = task_of.get(event.child) if isinstance(event, ChildStarted | ChildEnded) else event.task
        if task is None:
            continue
        under_way.setdefault(task, []).append(event)
        if isinstance(event, EdgeTaken) or (isinstance(event, TaskFinished) and event.status == "completed"):
            yield _Visit(task, under_way.pop(task))


def _of_tasks(journal: Iterable[Event]) -> Iterator[TaskEvent]:
    for event in journal:
        if isinstance(event, TasksKept):
            yield from event.events
        elif isinstance(event, TaskEvent):
            yield event
