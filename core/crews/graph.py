"""A crew as a graph: the order of its tasks, the edge that an output takes, and what is wrong with its edges."""

from collections.abc import Iterator
from typing import NamedTuple

from ..base.data import Json, JsonObject
from ..base.errors import JalonError, did_you_mean
from ..base.paths import Path, dotted, listed, shortened
from ..plans.expressions import INPUT
from ..plans.graph import escaped
from ..plans.references import OUTPUT, BadReference, condition_of, holds
from ..schemas.validation import missing_from
from .crew import Crew, CrewTask
from .events import GraphPlace

VISITS = "visits"
_GRAPH_KEYS = {"next": "next", "max_visits": "maxVisits"}


class Choice(NamedTuple):
    to: tuple[str, ...]
    when: str | None
    by_output: bool
    """A condition read the output, whether or not it held."""


def in_order(crew: Crew) -> list[str]:
    """The tasks that the first can lead to. Each stands after all that lead to it, except by an edge back."""
    work, seen, finished = crew.work, set[str](), list[str]()
    path = [next(iter(work))]
    while path:
        seen.add(path[-1])
        onward = (name for name in reversed(_successors(work[path[-1]])) if name in work and name not in seen)
        if (name := next(onward, None)) is None:
            finished.append(path.pop())
        else:
            path.append(name)
    return finished[::-1]


def places_of(crew: Crew) -> dict[str, GraphPlace]:
    work, order = crew.work, in_order(crew)
    return {
        name: GraphPlace(
            rank=rank,
            max_visits=work[name].max_visits,
            has_edges=bool(work[name].next),
            follows=tuple(earlier for earlier in order[:rank] if name in _successors(work[earlier])),
        )
        for rank, name in enumerate(order)
    }


def _successors(task: CrewTask) -> list[str]:
    return [name for edge in task.next for name in edge.to]


def choose(task: CrewTask, output: Json, visits: int, inputs: JsonObject) -> Choice:
    """Raises JalonError if a condition cannot be evaluated."""
    by_output = False
    for edge in task.next:
        if edge.when is None:
            return Choice(edge.to, None, by_output)
        by_output |= any(read.path[0] == OUTPUT for read in condition_of(edge.when).reads)
        try:
            if holds(edge.when, {OUTPUT: output, VISITS: visits, INPUT: inputs}):
                return Choice(edge.to, edge.when, by_output)
        except BadReference as error:
            raise JalonError(f"a condition under its `next` cannot be evaluated: {error}") from None
    return Choice((), None, by_output)


def faults_in(crew: Crew) -> Iterator[tuple[Path, str]]:
    """Each with its place under `tasks`, which starts with the task's id."""
    reached = set(in_order(crew)) if crew.process == "graph" else None
    for name, task in crew.tasks.items():
        if reached is None:
            for key in (key for key in _GRAPH_KEYS if getattr(task, key) != CrewTask.model_fields[key].default):
                yield (name,), f'"{_GRAPH_KEYS[key]}" is for a graph: set `process: graph`, or remove it'
            continue
        if task.dependencies:
            yield (name, "dependencies"), 'a graph has no "dependencies": name this task under the `next` of another'
        if name not in reached:
            first = next(iter(crew.tasks))
            yield (name,), f'nothing leads to it from "{first}", where the graph starts: name it under a `next`'
        for number, message in _edge_faults(crew, task):
            yield (name, "next", number), message


def _edge_faults(crew: Crew, task: CrewTask) -> Iterator[tuple[int, str]]:
    for number, edge in enumerate(task.next):
        for name in edge.to:
            if name not in crew.tasks:
                advice = did_you_mean(name, crew.tasks) or f" (there are {listed(crew.tasks)})"
                yield number, f'unknown task "{shortened(name)}"{advice}'
        if edge.when is None and number < len(task.next) - 1:
            yield number, "only the first edge that holds is taken, so one with no `when` must come last"
        if edge.when is not None and (fault := _condition_fault(edge.when, task.output)):
            yield number, fault


def _condition_fault(when: str, schema: JsonObject | None) -> str | None:
    try:
        paths = [read.path for read in condition_of(when).reads]
    except BadReference as error:
        return str(error)
    for path in paths:
        name = str(path[0])
        if name not in (OUTPUT, VISITS, INPUT):
            return f'a condition reads {OUTPUT}, {VISITS} or {INPUT}, and not "{shortened(name)}"'
        if name == OUTPUT and path[1:] and not schema:
            return f"its output is text, so there is no {dotted(path)}: give the task an `output` schema"
        if name == OUTPUT and schema and (fault := missing_from(schema, path, start=1)):
            return fault
    return None


def mermaid(crew: Crew) -> str:
    """A flowchart of a crew's edges or, if it is no graph, of its dependencies."""
    nodes = {name: f"t{number}" for number, name in enumerate(crew.work, 1)}
    lines = [f'{nodes[name]}["{escaped(name)}"]' for name in crew.work]
    for name, task in crew.work.items():
        if crew.process != "graph":
            lines += [f"{nodes[needed]} --> {nodes[name]}" for needed in task.needs]
        for number, edge in enumerate(task.next):
            label = f'|"{escaped(edge.when or "otherwise")}"|' if edge.when or number else ""
            targets = [nodes[each] for each in edge.to] or [f"{nodes[name]}e{number}((end))"]
            lines += [f"{nodes[name]} -->{label} {target}" for target in targets]
    return "\n    ".join(["flowchart TD", *lines])
