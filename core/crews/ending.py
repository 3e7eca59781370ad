"""When a crew stops, with what status, and what becomes of the tasks that it leaves."""

from collections.abc import Iterator

from ..base.budget import Ledger
from ..runs.events import Final, Stopping
from ..runs.verdicts import Verdict
from .events import TaskFinished
from .state import CrewState

_WORST_FIRST: tuple[Final, ...] = ("exhausted", "failed", "rejected", "cancelled")


def stop_due(crew_state: CrewState, ledger: Ledger) -> Stopping | None:
    """A task that fails stops only its dependents. One that is exhausted stops the crew, unless it had only a share."""
    short = (task for status in _WORST_FIRST for task in crew_state.tasks.values() if task.status == status)
    task = next(short, None)
    dimension = task.latest.exhausted if task and task.latest else None
    spent = dimension is not None and (crew_state.formed.process != "parallel" or ledger.lacks(dimension) is not None)
    if crew_state.wave() and not spent:
        return None
    if task is None or task.end is None or task.end.status == "skipped":
        return Stopping(status="completed")
    why = ledger.explain(dimension) if dimension else task.end.reason
    if dimension and not spent:
        why = f"its share of the {dimension} budget ran out: raise the whole with --budget {dimension}=N"
    return Stopping(status=task.end.status, reason=f'task "{task.outline.id}": {why}', exhausted=dimension)


def left_over(crew_state: CrewState, depth: int) -> Iterator[TaskFinished]:
    """Ends the tasks that a stopped crew leaves."""
    for name, task in crew_state.tasks.items():
        if task.end:
            continue
        if not task.visits:
            yield TaskFinished(task=name, status="skipped", reason="no edge that was taken leads to it")
            continue
        move = crew_state.next_action(task, depth) if task.attempts else None
        left = TaskFinished(
            task=name, status="cancelled" if task.claims else "skipped", reason="the crew stopped first"
        )
        yield move if isinstance(move, TaskFinished) else left


def verdict_on(crew_state: CrewState) -> Verdict | None:
    """The worst of those that the critics gave the tasks."""
    verdicts = [task.latest.verdict for task in crew_state.tasks.values() if task.latest and task.latest.verdict]
    return min(verdicts, key=lambda each: ("failed", "unavailable", "off", "passed").index(each.status), default=None)
