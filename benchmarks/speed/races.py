"""The rows in which engines take turns at the same work."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from .figures import Figures, Target, at_least, at_most
from .release import against_release
from .track import RELEASE, STOCK, Track
from .work import SKEWED, Work

_TRIAL_SECONDS = 1.5
"""Once each form of an entrant has run for this long, only its fastest goes on."""


@dataclass(frozen=True)
class Entrant:
    name: str
    lane: str
    forms: tuple[str, ...]
    """Ways to write the same thing. The fastest counts."""
    once: bool = False
    """It is slow, and no target depends on it."""

    @property
    def released(self) -> "Entrant":
        return replace(self, name=self.name.replace("Jalon", "Release"), lane=RELEASE)


READS = Entrant("Jalon, reads", "jalon", ("read",))
WRITES = Entrant("Jalon, writes", "jalon", ("write",))
QUICK = Entrant("Jalon, quick reads", "jalon", ("quick",))
BY_LEVEL = Entrant("Jalon, level by level", "jalon", ("read",), once=True)
EAGER = Entrant("Jalon, eager", "jalon", ("read eager",))
EAGER_QUICK = Entrant("Jalon, eager, quick reads", "jalon", ("quick eager",))
READS_UNDER_POLICY = Entrant("Jalon, reads under the policy", "policy", ("read",))
WRITES_UNDER_POLICY = Entrant("Jalon, writes under the policy", "policy", ("write",))
BARE = Entrant("Bare Temporal", "temporal", ("activities",))
BARE_LOCAL = Entrant("Bare Temporal, local activities", "temporal", ("local activities",))
BARE_STOCK = Entrant("Bare Temporal, stock server", STOCK, ("activities",), once=True)
GRAPH = Entrant("LangGraph, graph API", "langgraph", ("graph sync", "graph async"))
FUNCTIONAL = Entrant("LangGraph, functional API", "langgraph", ("functional sync", "functional async"))
DBOS = Entrant("DBOS", "dbos", ("sync", "async"))
PEERS = (GRAPH, FUNCTIONAL, DBOS)

Times = Mapping[Entrant, float]


@dataclass(frozen=True)
class Race:
    title: str
    work: Work
    rounds: int
    entrants: tuple[Entrant, ...]
    targets: Callable[[Times], list[Target]]
    with_release: bool = True
    """The released commit takes turns with each of Jalon's entrants that runs more than once."""

    async def __call__(self, track: Track) -> Figures:
        held = [each for each in self.entrants if self.with_release and each.lane == "jalon" and not each.once]
        entrants = [one for each in self.entrants for one in ((each, each.released) if each in held else (each,))]
        lanes = {entrant: await track.lane(entrant.lane) for entrant in entrants}
        samples: dict[Entrant, dict[str, list[float]]] = {each: {form: [] for form in each.forms} for each in lanes}
        for entrant, lane in lanes.items():
            for form in entrant.forms:
                lane.time(self.work.warm_up(), form)
        for number in range(self.rounds):
            for entrant in entrants[:: -1 if number % 2 else 1]:  # nobody always follows the same neighbour
                for form in [] if entrant.once and number else _contending(samples[entrant]):
                    samples[entrant][form].append(lanes[entrant].time(self.work, form))
        best = {entrant: min(forms.values(), key=median) for entrant, forms in samples.items()}
        medians = {entrant: median(times) for entrant, times in best.items()}
        targets = self.targets(medians)
        targets += [against_release(each.name, medians[each], medians[each.released]) for each in held]
        return Figures(self.title, {entrant.name: times for entrant, times in best.items()}, targets)


def _contending(forms: Mapping[str, list[float]]) -> list[str]:
    tried = all(sum(times) >= _TRIAL_SECONDS for times in forms.values())
    return [min(forms, key=lambda form: median(forms[form]))] if tried else [*forms]


def _skewed(times: Times) -> list[Target]:
    return [
        at_most("eager, against the critical path", times[EAGER] / SKEWED.critical_path, 1.2),
        at_most("with quick reads, against the critical path", times[EAGER_QUICK] / SKEWED.critical_path, 1.1),
        at_least("eager, speed against LangGraph's graph API", times[GRAPH] / times[EAGER], 2.4),
    ]


def _chain(times: Times) -> list[Target]:
    return [
        at_most("reads, against the bare workflow", times[READS] / times[BARE], 1.25),
        at_most("writes, against the bare workflow", times[WRITES] / times[BARE], 1.25),
    ]


def _quick(times: Times, bound: float) -> list[Target]:
    return [
        at_least("speed against LangGraph's faster API", min(times[GRAPH], times[FUNCTIONAL]) / times[QUICK], bound),
        at_least("speed against DBOS", times[DBOS] / times[QUICK], 1),
    ]


def _crowd(times: Times) -> list[Target]:
    return [
        at_least("reads, rate against the bare workflow", times[BARE] / times[READS], 0.6),
        at_least("quick reads, rate against DBOS", times[DBOS] / times[QUICK], 1),
    ]


def _policy(times: Times) -> list[Target]:
    return [
        at_most("reads, against no policy", times[READS_UNDER_POLICY] / times[READS], 1.15),
        at_most("writes, against no policy", times[WRITES_UNDER_POLICY] / times[WRITES], 1.15),
    ]


POLICY_RACE = Race(
    "A chain of 20 under 100 rules, with origins",
    Work.idle(20),
    7,
    (READS, READS_UNDER_POLICY, WRITES, WRITES_UNDER_POLICY),
    _policy,
    with_release=False,
)
RACES = {
    "skewed": Race("The skewed plan", SKEWED, 3, (EAGER, EAGER_QUICK, BY_LEVEL, BARE, BARE_STOCK, *PEERS), _skewed),
    "chain": Race("A chain of 20", Work.idle(20), 7, (READS, WRITES, QUICK, BARE, BARE_STOCK, *PEERS), _chain),
    "quick-chain": Race("A chain of 100", Work.idle(100), 7, (QUICK, BARE_LOCAL, *PEERS), partial(_quick, bound=1.2)),
    "quick-wide": Race(
        "100 side by side", Work.idle(1, chains=100), 7, (QUICK, BARE_LOCAL, *PEERS), partial(_quick, bound=1)
    ),
    "crowd": Race(
        "100 runs of 5 steps at once",
        Work.idle(5, runs=100),
        3,
        (READS, QUICK, BARE, BARE_LOCAL, BARE_STOCK, *PEERS),
        _crowd,
    ),
}
