"""The model: what Temporal, the workers, the outside world and a person may do next, and what must always hold.

To add to it, give `State` a field, write a method that yields moves, and list it in `moves` or `faults`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, TypeAlias

from benchmarks.explore import programs
from benchmarks.explore.actor import Actor
from benchmarks.explore.steps import (
    Answer,
    Check,
    Effect,
    Execute,
    Failure,
    IsDead,
    IsOver,
    Resolution,
    Return,
    Transaction,
)
from benchmarks.explore.store import Contents, RewindingStore
from jalon.activities.runtime.resources import WorkerResources
from jalon.core.contracts.calls import AWAIT_OUTCOME, WRITE
from jalon.core.contracts.workflows import RunRef


@dataclass(frozen=True)
class Scenario:
    tool: str
    shared_folder: bool = True
    """Whether a worker can prove that the other has died."""
    locked: bool = False

    @property
    def has_two_runs(self) -> bool:
        return self.locked or self.tool.endswith("once")

    def __str__(self) -> str:
        if self.locked:
            return f"{self.tool}, under a lock"
        return self.tool if self.shared_folder else f"{self.tool}, separate folders"


class Attempt(NamedTuple):
    """An activity on a worker."""

    actor: Actor
    worker: str
    awaited: bool = True
    """False once Temporal has given up on it, which need not stop it."""

    def __str__(self) -> str:
        return f"{self.actor.name} on {self.worker}"


class State(NamedTuple):
    workflow: Actor
    execution: int = 1
    attempts: tuple[Attempt, ...] = ()
    workers: tuple[str, ...] = ("a", "b")
    """Those that are alive."""
    store: Contents = 0
    effects: tuple[str, ...] = ()
    """The key of each call that has reached the outside world."""
    other_is_over: bool = False
    """This and the next are of the other run, if there are two."""
    other_is_writing: bool = False


Move: TypeAlias = tuple[tuple[object, ...], State]
"""Words for what happened, and the state after it."""


class World:
    def __init__(self, scenario: Scenario, resources: WorkerResources, store: RewindingStore, run: str = "") -> None:
        """A run that is one of two is named for the only worker that it uses."""
        lock = programs.LOCK if scenario.locked else None
        self._run = RunRef(id=run or "run", root=run or "run", origin="origin", context={"order": 1}, lock=lock)
        self._side = run
        self._scenario = scenario
        self._resources = resources
        self._store = store
        self._workflow = cache(self._new_workflow)
        self._activity = cache(self._new_activity)
        self.start = State(self._workflow(f"{run}key"))

    def violation(self, state: State) -> str | None:
        made = len(set(state.effects) if self._scenario.tool == "idempotent" else state.effects)
        if made > 1:
            return "the write was made twice"
        if isinstance(step := state.workflow.step, Return) and (step.result == "completed") != bool(made):
            return f"the write {'was' if made else 'was not'} made, and the run has it as {step.result}"
        return None

    def has_ended(self, state: State) -> bool:
        return isinstance(state.workflow.step, Return)

    def moves(self, state: State) -> Iterator[Move]:
        if is_starting(state):
            yield from self._starts(state)
            return
        yield from self._resolutions(state)
        for attempt in state.attempts:
            yield (attempt, attempt.actor.step), self._advance(state, attempt)

    def faults(self, state: State) -> Iterator[Move]:
        for kind in () if is_starting(state) else (self._crashes, self._stalls, self._lost_messages, self._resets):
            yield from kind(state)

    # What happens when nothing goes wrong.

    def _starts(self, state: State) -> Iterator[Move]:
        """Temporal gives the workflow's activity to either worker. At first there is nothing to tell them apart."""
        for worker in self._workers(state)[: 1 if state == self.start else None]:
            attempt = Attempt(self._activity(state.workflow.step, state.execution, worker), worker)
            yield (attempt, "starts"), state._replace(attempts=(*state.attempts, attempt))

    def _resolutions(self, state: State) -> Iterator[Move]:
        """The person is right: they do not say "not-done" of a write that a live attempt is about to make."""
        if not (isinstance(step := state.workflow.step, Execute) and step.at_gate):
            return
        own = step.activity == AWAIT_OUTCOME.name  # otherwise it is the other run's write that is in doubt
        made = any(key.startswith(self._side) == own for key in state.effects)
        if made or not (is_about_to_write(state) if own else state.other_is_writing):
            word = Resolution("done" if made else "not-done")
            yield ("the person", word), abandon(state)._replace(workflow=state.workflow.after(word))

    def _advance(self, state: State, attempt: Attempt) -> State:
        match step := attempt.actor.step:
            case Transaction():
                store, answer = self._store.run(state.store, step)
                return _answer(state._replace(store=store), attempt, answer)
            case Effect(key):
                return _answer(state._replace(effects=(*state.effects, key)), attempt, None)
            case Check(key):
                return _answer(state, attempt, key in state.effects)
            case IsDead(worker):
                return _answer(state, attempt, self._scenario.shared_folder and worker not in state.workers)
            case IsOver():
                return _answer(state, attempt, state.other_is_over)
            case Return(result):
                return abandon(state)._replace(workflow=state.workflow.after(result))
            case Failure("outage" | "still unknown"):  # the activity is tried again
                return abandon(state)
            case _:
                return abandon(state)._replace(workflow=state.workflow.after(Failure("error")))

    # Faults.

    def _crashes(self, state: State) -> Iterator[Move]:
        """Another worker takes the place of the one that died."""
        for dead in self._workers(state):
            after = _time_out(state) if any(each.awaited and each.worker == dead for each in state.attempts) else state
            yield (
                ("worker", dead, "crashes"),
                after._replace(
                    workers=tuple(f"{each}'" if each == dead else each for each in state.workers),
                    attempts=tuple(each for each in after.attempts if each.worker != dead),
                ),
            )

    def _stalls(self, state: State) -> Iterator[Move]:
        """Temporal hears no more of an activity, which may go on at any later time. So also if its result is lost."""
        for attempt in state.attempts:
            if attempt.awaited:
                yield (attempt, "stalls, and times out"), _time_out(state)

    def _lost_messages(self, state: State) -> Iterator[Move]:
        """The store's connection or the tool's breaks, before its request has arrived or after."""
        for attempt in state.attempts:
            match step := attempt.actor.step:
                case Transaction():
                    done, error = state._replace(store=self._store.run(state.store, step)[0]), Failure("outage")
                case Effect(key):
                    done, error = state._replace(effects=(*state.effects, key)), Failure("error")
                case _:
                    continue
            yield (attempt, "loses its request", step), _answer(state, attempt, error)
            yield (attempt, "loses the reply to", step), _answer(done, attempt, error)

    def _resets(self, state: State) -> Iterator[Move]:
        """To before the write. A model may then make the same call at another place, which gives it another key."""
        # The store orders executions by when it first hears of them, so the old one must have saved an event by now.
        saved = Transaction((programs.saving_events(self._run.id, str(state.execution)),))
        state = state._replace(store=self._store.run(state.store, saved)[0])
        for key in (f"{self._side}key", f"{self._side}moved key"):
            after = abandon(state)._replace(workflow=self._workflow(key), execution=state.execution + 1)
            yield ("the run is reset, and makes its call with the", key), after

    def _workers(self, state: State) -> list[str]:
        return [worker for worker in state.workers if worker.startswith(self._side)]

    def _new_workflow(self, key: str) -> Actor:
        return Actor("the workflow", partial(programs.workflow, run=self._run, tool=self._scenario.tool, key=key))

    def _new_activity(self, step: Execute, execution: int, worker: str) -> Actor:
        where = {"execution": str(execution), "worker": worker}
        program = partial(programs.activity, resources=self._resources, run=self._run, step=step, **where)
        return Actor(f"{step.activity} of execution {execution}", program)


def is_starting(state: State) -> bool:
    """An activity starts at once, which hides nothing: its first step may still come at any later time."""
    return isinstance(state.workflow.step, Execute) and not any(each.awaited for each in state.attempts)


def is_about_to_write(state: State) -> bool:
    return any(isinstance(each.actor.step, Effect) for each in state.attempts)


def _answer(state: State, attempt: Attempt, answer: Answer) -> State:
    moved = Attempt(attempt.actor.after(answer), attempt.worker, attempt.awaited)
    return _with(state, [moved if each is attempt else each for each in state.attempts])


def abandon(state: State) -> State:
    """The workflow waits no longer for its activity."""
    return _with(state, [Attempt(each.actor, each.worker, awaited=False) for each in state.attempts])


def _time_out(state: State) -> State:
    """Temporal tries the activity again, unless it may have only one attempt."""
    step = state.workflow.step
    assert isinstance(step, Execute)
    retried = programs.SERVED[step.activity].spec.attempts != 1
    return abandon(state if retried else state._replace(workflow=state.workflow.after(Failure("error"))))


def _with(state: State, attempts: list[Attempt]) -> State:
    return state._replace(attempts=tuple(each for each in attempts if each.awaited or _goes_on(each)))


def _goes_on(abandoned: Attempt) -> bool:
    """A write runs to its end. Any other activity is cancelled, though a change that it was sending may yet arrive."""
    step = abandoned.actor.step
    if abandoned.actor.name.startswith(WRITE.name):
        return not isinstance(step, Return | Failure)
    return isinstance(step, Transaction) and step.calls[-1].method not in programs.READS
