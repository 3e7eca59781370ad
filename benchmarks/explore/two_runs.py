"""Two runs that want one `once` key, or one lock. Each is a `World` on a worker of its own, and they share the rest.

The first run may be terminated at any point, which counts as no fault. Until then the two are alike, so faults land
on the first alone.
"""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from benchmarks.explore import programs
from benchmarks.explore.actor import Actor, Take
from benchmarks.explore.steps import Return, Step, Transaction
from benchmarks.explore.store import RewindingStore
from benchmarks.explore.world import Move, Scenario, State, World, abandon, is_about_to_write, is_starting
from jalon.activities.runtime.resources import WorkerResources

_RUNS = ("a", "b")
_HOLDER = Transaction((programs.store_call("locks.holder", programs.LOCK),))


async def _terminated(_: Take) -> Step:
    return Return("terminated")


class Pair(NamedTuple):
    runs: tuple[State, ...]
    trespass: bool = False
    """A write has taken effect while its run did not hold the lock."""


PairMove: TypeAlias = tuple[tuple[object, ...], Pair]


class TwoRuns:
    def __init__(self, scenario: Scenario, resources: WorkerResources, store: RewindingStore) -> None:
        self._scenario = scenario
        self._store = store
        self._worlds = [World(scenario, resources, store, run) for run in _RUNS]
        self._terminated = Actor("the workflow", _terminated)
        self.start = Pair(tuple(world.start for world in self._worlds))

    def violation(self, pair: Pair) -> str | None:
        if pair.trespass:
            return "a write was made outside its lock"
        effects = pair.runs[0].effects
        made = [*set(effects)] if self._scenario.tool.startswith("idempotent") else effects
        for run, state in zip(_RUNS, pair.runs, strict=True):
            counted = [key for key in made if key.startswith(run) or not self._scenario.locked]
            if len(counted) > 1:
                return "the write was made twice"
            if isinstance(step := state.workflow.step, Return) and step.result == "completed" and not counted:
                return f"the write was not made, and run {run} has it as completed"
            if step == Return("failed") and any(key.startswith(run) for key in made):
                return f"the write was made, and run {run} has it as failed"
        return None

    def has_ended(self, pair: Pair) -> bool:
        return all(map(_is_over, pair.runs))

    def moves(self, pair: Pair) -> Iterator[PairMove]:
        starting = [side for side, state in enumerate(pair.runs) if is_starting(state)]
        for side in starting[:1] or (0, 1):
            yield from self._of(pair, side, self._worlds[side].moves(_seen(pair, side)))
        if not (starting or _is_over(first := pair.runs[0])):
            yield from self._of(pair, 0, [(("is terminated",), abandon(first)._replace(workflow=self._terminated))])

    def faults(self, pair: Pair) -> Iterator[PairMove]:
        sides = (0, 1) if pair.runs[0].workflow is self._terminated else (0,)
        for side in () if any(map(is_starting, pair.runs)) else sides:
            yield from self._of(pair, side, self._worlds[side].faults(_seen(pair, side)))

    def _of(self, pair: Pair, side: int, moves: Iterable[Move]) -> Iterator[PairMove]:
        before, other = pair.runs[side], pair.runs[1 - side]
        for words, state in moves:
            own = state._replace(other_is_over=False, other_is_writing=False)
            told = other._replace(workers=state.workers, store=state.store, effects=state.effects)
            wrote = self._scenario.locked and state.effects != before.effects
            trespass = wrote and json.loads(str(self._store.run(state.store, _HOLDER)[1])) != _RUNS[side]
            yield (f"run {_RUNS[side]}:", *words), Pair((told, own) if side else (own, told), trespass)


def _is_over(state: State) -> bool:
    return isinstance(state.workflow.step, Return)


def _seen(pair: Pair, side: int) -> State:
    other = pair.runs[1 - side]
    return pair.runs[side]._replace(other_is_over=_is_over(other), other_is_writing=is_about_to_write(other))
