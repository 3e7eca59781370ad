"""A plan as a graph: its edges, its levels, its cycles and its picture."""

import re
from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

from ..base.errors import JalonError
from ..base.paths import shortened
from ..base.tools import Traits
from .plan import Plan, Step
from .references import sources

Graph: TypeAlias = Mapping[str, Sequence[str]]


class Cycle(JalonError):
    def __init__(self, steps: Sequence[str]) -> None:
        """`steps` each need the next, and the last needs the first."""
        route = shortened(" -> ".join((*steps, steps[0])), 500)
        super().__init__(f"cycle: {route} (each needs the next): remove one of these references or dependencies")
        self.steps = tuple(steps)


def dependencies(plan: Plan, read: Mapping[str, tuple[str, ...]] | None = None) -> dict[str, tuple[str, ...]]:
    """What each step waits for, by `depends_on` or by reference, among this plan's steps. `read` is their `sources`."""
    read = read or {step.id: sources(step) for step in plan.steps}
    return {
        step.id: tuple(filter(read.__contains__, dict.fromkeys(step.depends_on + read[step.id]))) for step in plan.steps
    }


def depths(graph: Graph) -> dict[str, int]:
    """The level of each step, from 0. Raises `Cycle`."""
    found: dict[str, int] = {}
    try:
        for name in graph if _is_sorted(graph) else TopologicalSorter(graph).static_order():
            found[name] = 1 + max([found[needed] for needed in graph.get(name, ())], default=-1)
    except CycleError as error:
        raise Cycle(error.args[1][:0:-1]) from None
    return found


def _is_sorted(graph: Graph) -> bool:
    seen: set[str] = set()
    for name, needs in graph.items():
        if not seen.issuperset(needs):
            return False
        seen.add(name)
    return True


def levels(plan: Plan) -> list[list[Step]]:
    """Each step stands one level after the last that it waits for. A level is in plan order."""
    depth = depths(dependencies(plan))
    found: list[list[Step]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for step in plan.steps:
        found[depth[step.id]].append(step)
    return found


def in_listed_order(plan: Plan, writes: Callable[[Step], bool]) -> Plan:
    """The plan with the edges that make its levels do what its list does: nothing crosses a write."""
    steps: list[Step] = []
    last_write: list[str] = []
    reads_since: list[str] = []
    for step in plan.steps:
        if writes(step):
            earlier, last_write, reads_since = reads_since or last_write, [step.id], []
        else:
            earlier = last_write
            reads_since.append(step.id)
        known = {step.id, *step.depends_on, *sources(step)}
        added = tuple(name for name in earlier if name not in known)
        steps.append(step.model_copy(update={"depends_on": step.depends_on + added}) if added else step)
    return plan.model_copy(update={"steps": tuple(steps)})


def mermaid(plan: Plan, tools: Mapping[str, Traits]) -> str:
    """A flowchart in which a read is a box, a write a hexagon and a model's answer a pill."""
    nodes = {step.id: f"s{number}" for number, step in enumerate(plan.steps, 1)}
    lines = [f"{nodes[step.id]}{_shape(step, tools)}" for step in plan.steps]
    lines += [f"{nodes[needed]} --> {nodes[name]}" for name, needs in dependencies(plan).items() for needed in needs]
    return "\n    ".join(["flowchart TD", *lines])


def _shape(step: Step, tools: Mapping[str, Traits]) -> str:
    if step.tool is None:
        return f'(["{escaped(step.id)}<br>model"])'
    label = f"{escaped(step.id)}<br>{escaped(step.tool)}"
    if step.tool in tools and not tools[step.tool].writes:
        return f'["{label}"]'
    return f'{{{{"{label} (write)"}}}}'


def escaped(text: str) -> str:
    return re.sub(r"[^\w .-]", lambda match: f"#{ord(match[0])};", text)
