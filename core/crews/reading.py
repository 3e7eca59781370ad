"""Reading a crew file, with every problem at once, and filling in its inputs."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic.alias_generators import to_camel

from ..base.data import Frozen, Json, JsonObject, to_json
from ..base.errors import Invalid, Problem, did_you_mean
from ..base.paths import Path, has, listed, members, shortened, value_at
from ..documents import Document
from ..plans.graph import Cycle, depths
from ..plans.validation import output_fault
from ..schemas.validation import dangling_references
from .crew import Crew, CrewAgent, CrewTask
from .graph import faults_in

Part = TypeVar("Part", bound=Frozen)

_NEEDS = ("dependencies", "context")
_PROSE = ("name", "goal", "role", "backstory", "description", "expected_output")
_PLACEHOLDER = re.compile(r"\{\{[^{}]*\}\}|\{([^\W\d][\w-]*)\}")
_MAX_CYCLES = 10


@dataclass(frozen=True)
class ParsedCrew:
    """The names in a file are checked on its raw data, so that a fault in its shape hides no other."""

    document: Document
    crew: Crew | None
    problems: tuple[Problem, ...]
    warnings: tuple[Problem, ...]

    def tools(self) -> Iterator[tuple[Path, str]]:
        """Each tool that an agent names, and where."""
        for agent, _ in _entries(self.document, "agents"):
            yield from _names(self.document, ("agents", agent), "tools")

    def with_problems(self, more: Iterable[Problem]) -> "ParsedCrew":
        return replace(
            self, problems=tuple(sorted((*self.problems, *more), key=lambda problem: problem.line or math.inf))
        )

    def valid(self) -> Crew:
        if self.problems or self.crew is None:
            raise Invalid(self.problems)
        return self.crew


def is_crew(data: Json) -> bool:
    """As against a plan."""
    return not has(data, "steps") and any(has(data, key) for key in ("agents", "tasks", "process"))


def read_crew(document: Document, inputs: JsonObject | None = None) -> ParsedCrew:
    """With no `inputs`, nothing is said of the placeholders."""
    try:
        crew, problems = document.build(Crew), ()
    except Invalid as error:
        crew, problems = None, error.problems
    more = (
        *_unknown_names(document),
        *(() if _is_graph(document) else _cycles(document)),
        *(_gaps(document, filled(crew, inputs or {})) if crew else ()),
        *(_task_faults(document, crew) if crew else ()),
    )
    unfilled = _unfilled(document, crew, inputs) if crew and inputs is not None else ()
    return ParsedCrew(document, crew, problems, (*_unused(document), *unfilled)).with_problems(more)


def filled(crew: Crew, inputs: JsonObject) -> Crew:
    """With `{name}` replaced wherever there is such an input. What an input holds is not looked into."""

    def value(found: re.Match[str]) -> str:
        given = inputs.get(found[1], found[0])
        return given if isinstance(given, str) else to_json(given)

    def fill(part: Part) -> Part:
        return part.model_copy(update={name: _PLACEHOLDER.sub(value, text) for name, text in _prose(part)})

    agents, tasks = (
        {n: fill(each) for n, each in crew.agents.items()},
        {n: fill(each) for n, each in crew.tasks.items()},
    )
    return fill(crew).model_copy(update={"agents": agents, "tasks": tasks})


def _prose(part: Frozen) -> list[tuple[str, str]]:
    return [(name, text) for name, text in part if name in _PROSE and type(part).model_fields[name].repr]


def _entries(document: Document, key: str) -> list[tuple[str, Json]]:
    section = document.data[key] if has(document.data, key) else None
    return [(name, entry) for name, entry in members(section) if isinstance(name, str)]


def _paths(document: Document, part: Path, key: str) -> list[Path]:
    """Where a part has this key, in either spelling."""
    return [(*part, each) for each in dict.fromkeys((key, to_camel(key))) if has(value_at(document.data, part), each)]


def _names(document: Document, part: Path, key: str) -> Iterator[tuple[Path, str]]:
    """The name under a key, or each of a list."""
    for path in _paths(document, part, key):
        value = value_at(document.data, path)
        places = [(*path, n) for n, _ in members(value)] if type(value) in (list, tuple) else [path]
        for place in places:
            if isinstance(name := value_at(document.data, place), str | int | float):
                yield place, name if isinstance(name, str) else document.spelling(*place) or str(name)


def _unknown_names(document: Document) -> Iterator[Problem]:
    agents, tasks = dict(_entries(document, "agents")), dict(_entries(document, "tasks"))
    wanted = [((), "manager_agent", "agent", agents)]
    wanted += [(("tasks", task), "agent", "agent", agents) for task in tasks]
    wanted += [(("tasks", task), key, "task", tasks) for task in tasks for key in _NEEDS]
    for part, key, kind, known in wanted:
        for path, name in _names(document, part, key):
            if known and name not in known:
                place = f'task "{shortened(part[1])}"' if part else "managerAgent"
                advice = did_you_mean(name, known) or f" (there are {listed(known)})"
                yield document.problem(path, f'{place}: unknown {kind} "{shortened(name)}"{advice}')


def _is_graph(document: Document) -> bool:
    return any(name.strip().lower() == "graph" for _, name in _names(document, (), "process"))


def _task_faults(document: Document, crew: Crew) -> Iterator[Problem]:
    found: list[tuple[Path, str]] = []
    for name, task in crew.tasks.items():
        if task.output is not None and (fault := _schema_fault(task.output)):
            found.append(((name, "output"), f"its output is not a JSON Schema: {fault}"))
    for path, message in found or faults_in(crew):  # conditions are held against the schemas
        yield document.problem(("tasks", *path), f'task "{path[0]}": {message}')


def _schema_fault(schema: JsonObject) -> str | None:
    dangling = (
        f'"$ref" names {shortened(target)}, which it does not hold' for _, target in dangling_references(schema)
    )
    return output_fault(schema) or next(dangling, None)


def _cycles(document: Document) -> Iterator[Problem]:
    tasks = dict(_entries(document, "tasks"))
    graph = {
        task: [n for key in _NEEDS for _, n in _names(document, ("tasks", task), key) if n in tasks] for task in tasks
    }
    for _ in range(_MAX_CYCLES):
        try:
            depths(graph)
        except Cycle as cycle:
            route = shortened(" -> ".join((*cycle.steps, cycle.steps[0])), 500)
            message = f"cycle: {route} (each needs the next): remove one of these dependencies"
            yield document.problem(("tasks", cycle.steps[0]), message)
            graph |= {task: [] for task in cycle.steps}
        else:
            return


def _gaps(document: Document, crew: Crew) -> Iterator[Problem]:
    if not (crew.tasks or crew.goal.strip()):
        yield document.problem((), 'there is nothing to do: give the crew a "goal", or "tasks"')
    for name, task in crew.tasks.items():
        if not task.description.strip():
            yield document.problem(("tasks", name), f'task "{name}": its description is blank: say what to do')
    if crew.process == "hierarchical" and not crew.manager_agent:
        advice = f"name one of {listed(crew.agents)}"
        yield document.problem(("process",), f'a hierarchical crew needs a "managerAgent": {advice}')


def _unused(document: Document) -> Iterator[Problem]:
    parts: list[tuple[Path, type[Frozen]]] = [((), Crew)]
    parts += [(("agents", name), CrewAgent) for name, _ in _entries(document, "agents")]
    parts += [(("tasks", name), CrewTask) for name, _ in _entries(document, "tasks")]
    unused = ((part, key) for part, model in parts for key, field in model.model_fields.items() if not field.repr)
    if found := [path for part, key in unused for path in _paths(document, part, key)]:
        keys = dict.fromkeys(str(path[-1]) for path in found)
        advice = " (for a file, grant file_write and ask for it in the task)" * bool(
            keys.keys() & {"output_file", "outputFile"}
        )
        yield document.problem(found[0], f"Jalon does not use these keys, and ignores them: {', '.join(keys)}{advice}")


def _unfilled(document: Document, crew: Crew, inputs: JsonObject) -> Iterator[Problem]:
    texts = (text for part in (crew, *crew.agents.values(), *crew.tasks.values()) for _, text in _prose(part))
    names = dict.fromkeys(name for text in texts for name in _PLACEHOLDER.findall(text) if name and name not in inputs)
    if names:
        shown = listed(f"{{{name}}}" for name in names)
        yield Problem(
            file=document.file, message=f"no input fills {shown}, which stays as text: use --input NAME=VALUE"
        )
