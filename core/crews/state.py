"""Where each task of a crew stands, and what it needs next."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ..base.data import clip
from ..base.values import Value
from ..policy.origins import Origins, joined
from ..runs.events import ChildEnded, ChildStarted
from ..runs.tree_state import Child
from .events import (
    CrewEvent,
    CrewFormed,
    EdgeTaken,
    OutputTyped,
    TaskClaimed,
    TaskFinished,
    TaskOutline,
    TaskReviewed,
    TasksKept,
)

REDOS = {"manager": 2, "person": 3}

TaskAction: TypeAlias = Literal["claim", "attempt", "type_output", "manager", "person", "take_edge"] | TaskFinished


@dataclass
class TaskAttempt:
    child: Child
    visit: int = 1
    reviews: list[TaskReviewed] = field(default_factory=list[TaskReviewed])
    typed: Value | None = None

    @property
    def output(self) -> Value | None:
        return self.typed or (self.child.end and self.child.end.output)


@dataclass
class TaskRecord:
    outline: TaskOutline
    claims: list[TaskClaimed] = field(default_factory=list[TaskClaimed])
    attempts: list[TaskAttempt] = field(default_factory=list[TaskAttempt])
    end: TaskFinished | None = None
    earlier_runs: tuple[str, ...] = ()
    """In a retry: the attempts that it did not keep."""
    visits: int = 1
    """How often it has become due. A task of a graph has none until an edge leads to it."""
    edges: list[EdgeTaken] = field(default_factory=list[EdgeTaken])
    result: TaskAttempt | None = None
    """The attempt that last completed it."""
    chosen_by: Origins = ()
    """The untrusted origins of the conditions that led to it."""

    @property
    def agent(self) -> str | None:
        return self.claims[-1].agent if self.claims else None

    @property
    def latest(self) -> ChildEnded | None:
        return self.attempts[-1].child.end if self.attempts else None

    @property
    def output(self) -> Value | None:
        return self.attempts[-1].output if self.attempts else None

    @property
    def reviews(self) -> list[TaskReviewed]:
        return [review for attempt in self.attempts for review in attempt.reviews]

    @property
    def reviews_of_visit(self) -> list[TaskReviewed]:
        return [review for attempt in self.attempts if attempt.visit == self.visits for review in attempt.reviews]

    @property
    def working(self) -> bool:
        return bool(self.attempts) and self.latest is None

    @property
    def status(self) -> str:
        return self.end.status if self.end else "running" if self.claims else "pending"

    @property
    def runs(self) -> list[str]:
        return [attempt.child.start.child for attempt in self.attempts]


class CrewState:
    def __init__(self, formed: CrewFormed) -> None:
        self.formed = formed
        self.tasks = {outline.id: TaskRecord(outline) for outline in formed.tasks}
        for task in self.tasks.values():
            task.visits = 0 if task.outline.place and task.outline.place.rank else 1

    def apply(self, event: CrewEvent) -> None:
        if isinstance(event, TaskClaimed):
            self.tasks[event.task].claims.append(event)
        elif isinstance(event, TaskReviewed):
            self.tasks[event.task].attempts[-1].reviews.append(event)
        elif isinstance(event, TaskFinished):
            self._finish(event)
        elif isinstance(event, OutputTyped):
            self.tasks[event.task].attempts[-1].typed = event.output
        elif isinstance(event, EdgeTaken):
            self._follow(event)
        elif isinstance(event, TasksKept):
            self._keep(event)

    def _keep(self, kept: TasksKept) -> None:
        """Their runs are in the earlier run's tree, and on its budget."""
        children: dict[str, Child] = {}
        for event in kept.events:
            if isinstance(event, ChildStarted):
                self.add_attempt(event.task or "", children.setdefault(event.child, Child(event)))
            elif isinstance(event, ChildEnded):
                children[event.child].end = event
            else:
                self.apply(event)
        for name, runs in kept.earlier_runs.items():
            self.tasks[name].earlier_runs = runs

    def _finish(self, end: TaskFinished) -> None:
        task = self.tasks[end.task]
        task.end = end
        if end.status == "completed":
            task.result = task.attempts[-1]

    def _follow(self, edge: EdgeTaken) -> None:
        """A task that is due already is visited once for all the edges that led to it. One that fell short stays so."""
        source = self.tasks[edge.task]
        source.edges.append(edge)
        self._finish(TaskFinished(task=edge.task, status="completed"))
        origins = joined(source.chosen_by, source.latest.origins if source.latest and edge.by_output else ())
        for name in edge.to:
            task = self.tasks[name]
            task.chosen_by = joined(task.chosen_by, origins)
            if not task.visits or task.status == "completed":
                task.visits, task.end = task.visits + 1, None

    def origins_of(self, task: TaskRecord, seen: Iterable[str]) -> Origins:
        """Of the choice to do a task, of the outputs that it is given, and of its own earlier attempts."""
        attempts = (*(self.tasks[name].result for name in seen), *task.attempts)
        return joined(task.chosen_by, *(each.child.end.origins for each in attempts if each and each.child.end))

    def add_attempt(self, task: str, child: Child) -> None:
        self.tasks[task].attempts.append(TaskAttempt(child, self.tasks[task].visits))

    def child_name(self, task: str) -> str:
        """Of the task's next attempt. It does not depend on the order in which parallel tasks start."""
        earlier = len(self.tasks[task].attempts)
        return f"{list(self.tasks).index(task) + 1}" + (f".{earlier + 1}" if earlier else "")

    def wave(self) -> list[TaskRecord]:
        """The tasks to work on together now. Only a parallel crew has more than one."""
        waiting = [task for task in self.tasks.values() if task.visits and not task.end]
        waiting.sort(key=lambda task: task.outline.place.rank if task.outline.place else 0)
        ready = [task for task in waiting if all(self.tasks[name].end for name in task.outline.dependencies)]
        return ready if self.formed.process == "parallel" else ready[:1]

    def next_action(self, task: TaskRecord, depth: int) -> TaskAction:
        """What a task of the wave needs next, when no run is at work on it. `depth` is the crew's limit."""
        name, end = task.outline.id, task.latest
        for dependency in task.outline.dependencies:
            if (status := self.tasks[dependency].status) != "completed":
                return TaskFinished(task=name, status="skipped", reason=f'it needs "{dependency}", which is {status}')
        if short := self._short_branch(task):
            reason = f'it comes after "{short.outline.id}", which is {short.status}'
            return TaskFinished(task=name, status="skipped", reason=reason)
        if (place := task.outline.place) and task.visits > place.max_visits:
            reason = f"an edge leads to it again, and it has had the {place.max_visits} visits that maxVisits allows"
            return TaskFinished(task=name, status="failed", reason=reason)
        if not task.claims:
            return "claim"
        if end is None or task.attempts[-1].child.start.agent != task.agent or task.attempts[-1].visit < task.visits:
            return "attempt"
        if end.status == "completed":
            return "type_output" if task.outline.typed and not task.attempts[-1].typed else self._review(task)
        if end.status == "failed" and self._hands_over(task) and len(task.claims) <= depth:
            return "claim"
        return TaskFinished(task=name, status=end.status, reason=end.reason)

    def _short_branch(self, task: TaskRecord) -> TaskRecord | None:
        """In a graph: a task on the way to this one that did not complete, and whose work this one may count on."""
        seen, waiting = set[str](), [task]
        while waiting:
            place = waiting.pop().outline.place
            for earlier in (self.tasks[name] for name in (place.follows if place else ()) if name not in seen):
                if earlier.end and earlier.status != "completed":
                    return earlier
                seen.add(earlier.outline.id)
                waiting.append(earlier)
        return None

    def candidates(self, task: TaskRecord) -> list[str]:
        """Those who have yet to try. A manager takes only a task that names it, or that nobody else can."""
        untried = [agent for agent in self.formed.agents if all(claim.agent != agent for claim in task.claims)]
        return [agent for agent in untried if agent != self.formed.manager or agent == task.outline.agent] or untried

    def default_claim(self, task: TaskRecord, trouble: str | None = None) -> TaskClaimed:
        """The claim when no model makes one. `trouble` is why a model that was asked did not."""
        outline, candidates = task.outline, self.candidates(task)
        aside = f" (no usable pick: {clip(trouble, 500)})" if trouble else ""
        if outline.agent and outline.agent in candidates:
            return TaskClaimed(task=outline.id, agent=outline.agent, by="file", reason=f"the task names it{aside}")
        best = next(agent for position in outline.matches if (agent := self.formed.agents[position]) in candidates)
        return TaskClaimed(task=outline.id, agent=best, by="words", reason=f"the best match by words{aside}")

    def _hands_over(self, task: TaskRecord) -> bool:
        formed = self.formed
        return formed.process == "autonomous" and task.agent in formed.delegators and bool(self.candidates(task))

    def _review(self, task: TaskRecord) -> TaskAction:
        name, reviews = task.outline.id, task.attempts[-1].reviews
        if reviews and (last := reviews[-1]).verdict == "rejected":
            redone = sum(each.by == last.by and each.verdict == "rejected" for each in task.reviews_of_visit) - 1
            if redone < REDOS[last.by] and (last.feedback or last.by == "manager"):
                return "attempt"
            after = f" after {redone} redos" if redone > 1 else ""
            reason = f"the {last.by} rejected its output{after}: {last.feedback}".removesuffix(": ")
            return TaskFinished(task=name, status="failed" if last.by == "manager" else "rejected", reason=reason)
        seen = {review.by for review in reviews}
        if self.formed.manager not in (None, task.agent) and "manager" not in seen:
            return "manager"
        if task.outline.human_input and "person" not in seen:
            return "person"
        if task.outline.place and task.outline.place.has_edges:
            return "take_edge"
        return TaskFinished(task=name, status="completed")
