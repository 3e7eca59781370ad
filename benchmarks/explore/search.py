"""Visits every state that the model can reach, those with the fewest faults first, so that a story is short."""

import json
import tempfile
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from benchmarks.explore.programs import TOOLS, without_timers
from benchmarks.explore.steps import Transaction
from benchmarks.explore.store import RewindingStore
from benchmarks.explore.two_runs import Pair, TwoRuns
from benchmarks.explore.world import Scenario, State, World
from jalon.worker import JalonPlugin

SCENARIOS = (Scenario("plain"), Scenario("idempotent"), Scenario("checked"), Scenario("checked", shared_folder=False))
SHARED_SCENARIOS = (
    Scenario("plain once"),
    Scenario("idempotent once"),
    Scenario("checked once"),
    Scenario("plain", locked=True),
)


@dataclass(frozen=True)
class Result:
    states: int
    violation: str | None = None
    story: tuple[str, ...] = ()


def explore(scenario: Scenario, faults: int) -> Result:
    """With at most that many faults in any one story."""
    with tempfile.TemporaryDirectory(prefix="jalon-explore-") as home, without_timers():
        file = str(Path(home) / "store.db")
        plugin = JalonPlugin(tools=[*TOOLS.values()], store=file, home=home)
        with closing(plugin.store):
            model = TwoRuns if scenario.has_two_runs else World
            return _search(model(scenario, plugin.resources, RewindingStore(plugin.store, file)), faults)


def _search(world: World | TwoRuns, most_faults: int) -> Result:
    graph, first = _Graph(world), 0
    for faults in range(most_faults + 1):
        number = first
        while number < len(graph.states):  # which grows meanwhile
            if violation := world.violation(state := graph.states[number]):
                return graph.result(violation, number)
            for _, after in world.moves(state):
                graph.sources[graph.reach(after, number)].append(number)
            number += 1
        for each in range(first, number) if faults < most_faults else ():
            for _, after in world.faults(graph.states[each]):
                graph.reach(after, each)
        first = number
    wedged = graph.wedged()
    return graph.result("the run can never end", min(wedged)) if wedged else Result(len(graph.states))


class _Graph:
    """The states seen so far, each known by its number."""

    def __init__(self, world: World | TwoRuns) -> None:
        self.states = [world.start]
        self.sources: list[list[int]] = [[]]
        """For each state, those that lead to it without a fault."""
        self._world = world
        self._numbers = {world.start: 0}
        self._parents = [0]

    def reach(self, state: State | Pair, parent: int) -> int:
        if (number := self._numbers.setdefault(state, len(self.states))) == len(self.states):
            self.states.append(state)
            self.sources.append([])
            self._parents.append(parent)
        return number

    def wedged(self) -> set[int]:
        """The states from which the run cannot end, even if nothing more goes wrong."""
        can_end = [number for number, state in enumerate(self.states) if self._world.has_ended(state)]
        wedged = set(range(len(self.states))).difference(can_end)
        for number in can_end:  # which grows meanwhile
            can_end += (freed := wedged.intersection(self.sources[number]))
            wedged -= freed
        return wedged

    def result(self, violation: str, number: int) -> Result:
        path = [number]
        while path[0]:
            path.insert(0, self._parents[path[0]])
        return Result(len(self.states), violation, tuple(_story(self._world, [self.states[each] for each in path])))


def _story(world: World | TwoRuns, path: list[State | Pair]) -> Iterable[str]:
    for before, after in pairwise(path):
        words = next(words for words, state in (*world.moves(before), *world.faults(before)) if state == after)
        yield " ".join(map(_told, words))


def _told(word: object) -> str:
    if isinstance(word, Transaction):
        calls = ((call.method, json.loads(call.arguments)[0]) for call in word.calls)
        return " + ".join(f"{method}{[each for each in args if not isinstance(each, dict)]}" for method, args in calls)
    return str(word)[:60]
