"""Finds everything that is wrong with a plan before any of it runs."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..base.content import MCP_TEXT
from ..base.data import Json, JsonObject, to_json
from ..base.errors import JalonError, Problem, did_you_mean
from ..base.limits import MAX_ITEMS, MAX_PLAN_STEPS
from ..base.paths import Path, listed, shortened
from ..base.tools import ToolSpec
from ..base.work import spend, weigh
from ..documents import Document
from ..schemas.formats import format_faults
from ..schemas.validation import (
    Fault,
    conform,
    expanded_size,
    located_faults,
    may_have,
    missing_from,
    plainly_fits,
    schema_fault,
    unknown_field,
)
from ..waits.polls import waiting_faults
from ..waits.tools import is_wait
from .evaluation import ERROR
from .expressions import CONSTANTS, INPUT, ITEM, BadReference, Expression, PathRead
from .graph import Cycle, Graph, depths
from .plan import Plan, Source, Step
from .references import OUTPUT, condition_of, is_reference, names_in, parts_of, resolve, texts_in

MAX_ID_LENGTH = 64

_NAME_A_MODEL = "set `model` in the configuration, or pass --model"
_SCHEMA_KEYWORDS = {"type", "properties", "items", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"}
_SHAPE_KEYWORDS = {"type", "required", "additionalProperties", "minItems", "maxItems", "anyOf", "oneOf"}
"""Those that a list or a mapping meets or breaks, whatever the references inside it bring."""
_MAX_SCHEMA_PARTS = 50_000
_STEP_WORK = 40
_MAX_CYCLES = 10
_MAX_SUGGESTIONS = 20
"""Each suggestion compares a name with every other, so thousands of them would take minutes."""


class ArgumentReader(Protocol):
    """What a tool knows of its arguments that its schema does not say."""

    def respelt(self, args: JsonObject) -> JsonObject: ...

    def unreadable(self, args: JsonObject) -> list[Fault] | None: ...


@dataclass(frozen=True)
class ValidationContext:
    """What a plan is checked against."""

    tools: Mapping[str, ToolSpec]
    """Those that the agent is granted."""
    ungranted: Collection[str] = ()
    inputs: Collection[str] | None = None
    """The names given to the run, besides the plan's defaults. None leaves inputs unchecked."""
    finished: Collection[str] = ()
    """Steps of earlier revisions, which this one may read and depend on."""
    max_steps: int = MAX_PLAN_STEPS
    has_model: bool = False
    readers: Mapping[str, ArgumentReader] = field(default_factory=dict[str, ArgumentReader])


@dataclass(frozen=True)
class Checked:
    plan: Plan
    """The plan to run if there are no problems, with its arguments in the types that the tools want."""
    problems: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()


def validate(plan: Plan, context: ValidationContext) -> Checked:
    return _Validation(plan, context).run()


def lacks_arguments(step: Step, spec: ToolSpec) -> bool:
    """Whether a required argument is left for a model to work out from the step's description."""
    return any(name not in (step.args or {}) for name in spec.parameters.get("required", ()))


class _Validation:
    def __init__(self, plan: Plan, context: ValidationContext) -> None:
        source = plan.source or Source()
        self._plan = plan
        self._context = context
        self._document = Document(None, source.file, dict(source.lines))
        self._spellings: dict[Path, dict[Path, str]] = {}
        for path, text in source.spellings:
            self._spellings.setdefault(path[:2], {})[path[3:]] = text
        self._positions = {step.id: position for position, step in reversed(list(enumerate(plan.steps)))}
        self._finished = set(context.finished)
        self._known = self._finished.union(self._positions)
        self._graph: dict[str, list[str]] = {step.id: [] for step in plan.steps}
        self._sound_paths: set[object] = set()
        self._inputs_read: set[Path] = set()
        self._problems: list[Problem] = []
        self._doubts: list[Problem] = []
        self._has_formats: dict[str, bool] = {}

    def run(self) -> Checked:
        plan = self._plan.model_copy(update={"source": None})
        self._check_whole()
        if len(plan.steps) > MAX_PLAN_STEPS:
            return Checked(plan, tuple(self._problems))
        steps = tuple(self._checked_step(step, ("steps", position)) for position, step in enumerate(plan.steps))
        self._check_template(plan.result, ("result",), None)
        self._check_overrides()
        warnings = tuple(self._reversals(depth)) if (depth := self._check_cycles()) else ()
        problems = sorted(dict.fromkeys(self._problems), key=lambda problem: problem.line or 0)
        return Checked(
            plan.model_copy(update={"steps": steps}), tuple(problems), (*dict.fromkeys(self._doubts), *warnings)
        )

    def _problem(self, at: Path, message: str) -> Problem:
        match at:
            case ("steps", int(position), *_):
                return self._document.problem(at, message, shortened(self._plan.steps[position].id))
            case _:
                return self._document.problem(at, message)

    def _report(self, at: Path, message: str) -> None:
        self._problems.append(self._problem(at, message))

    def _suggest(self, name: str, names: Iterable[str]) -> str:
        if len(self._problems) >= _MAX_SUGGESTIONS:
            return ""
        known = list(names)
        return did_you_mean(next((each for each in known if each.lower() == name.lower()), name), known)

    def _check_whole(self) -> None:
        plan, allowed = self._plan, self._context.max_steps
        count = sum(step.id not in self._finished for step in plan.steps)
        if len(plan.steps) > MAX_PLAN_STEPS:
            self._report(("steps",), f"{len(plan.steps):,} steps, and a plan may have {MAX_PLAN_STEPS:,}: split it")
        elif count > allowed:
            self._report(("steps",), f"{count:,} steps, and the budget allows {allowed:,}: use fewer, or raise `steps`")
        if not plan.steps and plan.result is None:
            self._report(("steps",), "the plan has no steps: add one, or give a `result`")
        if plan.continues and not self._context.has_model:
            self._report(("continue",), f"`continue` needs a model to plan the next stage: {_NAME_A_MODEL}")

    def _checked_step(self, step: Step, at: Path) -> Step:
        spend(_STEP_WORK)
        weigh(step.args)
        if fault := _id_fault(step.id):
            self._report((*at, "id"), fault)
        if self._positions[step.id] != at[1]:
            self._report((*at, "id"), f"duplicate id: step number {self._positions[step.id] + 1} has it too")
        for position, name in enumerate(step.depends_on):
            self._check_edge(step, name, (*at, "depends_on", position), "depends on")
        self._check_template(step.args, (*at, "args"), step)
        self._check_template(step.description, (*at, "description"), step)
        if step.when is not None:
            self._check_text(step.when, (*at, "when"), step, is_condition=True)
        self._check_waiting(step, at)
        if step.for_each is not None:
            step = self._checked_loop(step, step.for_each, (*at, "for_each"))
        if step.tool is not None:
            return self._checked_call(step, step.tool, at)
        self._check_question(step, at)
        return step

    def _check_waiting(self, step: Step, at: Path) -> None:
        for path, fault in waiting_faults(step, self._context.tools.get(step.tool or "")):
            self._report((*at, *path), fault)
        if step.until is not None:
            self._check_text(step.until, (*at, "until"), step, is_condition=True)

    def _checked_loop(self, step: Step, items: str | list[Json], at: Path) -> Step:
        self._check_template(items, at, step.model_copy(update={"for_each": None}))
        if not isinstance(items, str):
            if len(items) > MAX_ITEMS:
                self._report(at, f"{len(items):,} items, and a `for_each` may have {MAX_ITEMS:,}: split it")
            return step
        if not is_reference(items.strip()):
            self._report(at, '`for_each` must be a list, or one reference to a list, such as "{{orders}}"')
        return step.model_copy(update={"for_each": items.strip()})

    def _check_question(self, step: Step, at: Path) -> None:
        if step.args or not step.description.strip():
            self._report(at, "no `tool`: name one or, for a model to answer, give a `description` and no `args`")
        elif not self._context.has_model:
            self._report(at, f"a step with no `tool` is answered by a model: {_NAME_A_MODEL}")
        if step.output is not None and (fault := output_fault(step.output)):
            self._report((*at, "output"), f"`output` is not a JSON Schema: {fault}")

    def _checked_call(self, step: Step, tool: str, at: Path) -> Step:
        if step.output is not None:
            self._report((*at, "output"), "`output` shapes a model's answer, and this step calls a tool: remove it")
        if (spec := self._context.tools.get(tool)) is None:
            self._report((*at, "tool"), self._tool_fault(tool))
            return step
        if plainly_fits(step.args or {}, spec.parameters, is_reference):
            self._check_formats(step, spec, step.args or {}, at)
            return step
        written = reader.respelt(step.args or {}) if (reader := self._context.readers.get(tool)) else step.args or {}
        args = conform(written, spec.parameters, self._spellings.get(at))
        extractable = self._context.has_model and step.description.strip()
        for fault in _argument_faults(args, spec.parameters):
            if not (extractable and fault.is_absence and not fault.path):
                self._report((*at, "args", *fault.path), f"arguments of {tool}: {fault.message}")
        self._check_formats(step, spec, args, at)
        return step if step.args is None else step.model_copy(update={"args": args})

    def _check_formats(self, step: Step, spec: ToolSpec, args: JsonObject, at: Path) -> None:
        """A schema's `format` binds nobody, so only the tool's own word makes a problem of it."""
        if spec.name not in self._has_formats:
            self._has_formats[spec.name] = '"format":' in to_json(spec.parameters)
        for known in self._known_arguments(step, args) if self._has_formats[spec.name] else ():
            spend(_STEP_WORK)
            refused = reader.unreadable(known) if (reader := self._context.readers.get(spec.name)) else None
            for fault in format_faults(known, spec.parameters) if refused is None else refused:
                problem = self._problem((*at, "args", *fault.path), f"arguments of {spec.name}: {fault.message}")
                (self._doubts if refused is None else self._problems).append(problem)

    def _known_arguments(self, step: Step, args: JsonObject) -> Iterator[JsonObject]:
        """Of each call, with the inputs and the items that are known already. A condition may keep those out."""
        given: Any = self._context.inputs
        scope: JsonObject = {INPUT: self._plan.inputs | given} if given.__class__ is dict else {}
        scopes: list[JsonObject] = [scope] if step.when is None else [{}]
        if step.when is None and isinstance(step.for_each, list):
            scopes = [scope | {ITEM: item} for item in step.for_each[:MAX_ITEMS]]
        for each in scopes:
            known = dict(args)
            for name, template in args.items():
                if (names := names_in(template)) and names <= each.keys():
                    with suppress(JalonError):  # reported elsewhere, or when the step runs
                        known[name] = resolve(template, each)
            yield known

    def _tool_fault(self, tool: str) -> str:
        if tool in self._context.ungranted:
            return f'tool "{tool}" is not granted: add it to the agent\'s `tools`'
        advice = self._suggest(tool, self._context.tools) or f" (granted: {listed(self._context.tools)})"
        return f'unknown tool "{shortened(tool)}"{advice}'

    def _check_template(self, template: Json, at: Path, step: Step | None) -> None:
        for path, text in texts_in(template, at) if template else ():
            self._check_text(text, path, step)

    def _check_text(self, text: str, at: Path, step: Step | None, is_condition: bool = False) -> None:
        try:
            parts = [condition_of(text)] if is_condition else parts_of(text)
        except BadReference as error:
            self._report(at, str(error))
            return
        for part in parts:
            if isinstance(part, Expression):
                for read in part.reads:
                    self._check_read(read, at, step, is_condition)
                for name in filter(self._known.__contains__, part.compared):
                    advice = f"write $.{name} for the step, or @.{name} for the field"
                    self._report(at, f'inside a filter, "{name}" is a field of each element: {advice}')

    def _check_read(self, read: PathRead, at: Path, step: Step | None, is_condition: bool) -> None:
        name = str(read.path[0])
        if name == OUTPUT and step and at[2:] == ("until",):
            schema = None if read.optional or read.path[-1] == MCP_TEXT else self._output_schema(step)
            if schema and (fault := missing_from(schema, read.path, start=1)):
                self._report(at, fault)
        elif name == ITEM:
            if step is None or step.for_each is None:
                self._report(at, '"item" exists only in a step that has `for_each`, and not in the `for_each` itself')
        elif name == INPUT:
            self._check_input(read, at)
        elif self._check_edge(step, name, at, "refers to") and name in self._positions and not read.optional:
            target = self._plan.steps[self._positions[name]]
            asks_for_error = read.path[-1] == ERROR and (is_condition or target.on_error == "continue")
            if len(read.path) > 1 and not asks_for_error and read.path[-1] != MCP_TEXT:
                self._check_path(target, read.path, at)

    def _check_path(self, target: Step, path: Path, at: Path) -> None:
        """Against what the target gives. A long plan reads the same few fields of the same few tools."""
        question = (target.tool or (target.id,), target.for_each is None, path[1:])
        if question in self._sound_paths:
            return
        if (schema := self._output_schema(target)) and (fault := _path_fault(target, schema, path)):
            self._report(at, fault)
        else:
            self._sound_paths.add(question)

    def _check_overrides(self) -> None:
        """A misspelt input would let the run go ahead on the default that it was meant to replace."""
        given = self._context.inputs or ()
        defaults = [name for name in self._plan.inputs if name not in given]
        for name in given if (INPUT,) not in self._inputs_read else ():
            unused = name not in self._plan.inputs and (INPUT, name) not in self._inputs_read
            if unused and (advice := self._suggest(name, defaults)):
                self._report(("inputs",), f'the plan does not use the input "{shortened(name)}"{advice}')

    def _check_input(self, read: PathRead, at: Path) -> None:
        self._inputs_read.add(read.path[:2])
        if self._context.inputs is None or read.optional or len(read.path) < 2:
            return
        name, names = str(read.path[1]), [*self._plan.inputs, *self._context.inputs]
        if name not in names:
            advice = f"pass --input {name}=VALUE, or give it a default under `inputs`"
            self._report(at, f'no input "{name}"{self._suggest(name, names)}: {advice}')

    def _check_edge(self, step: Step | None, name: str, at: Path, verb: str) -> bool:
        if name not in self._known:
            self._report(at, f'{verb} unknown step "{shortened(name)}"{self._suggest(name, self._names_for(step))}')
        elif step and name in self._positions:
            self._graph[step.id].append(name)
        return name in self._known

    def _names_for(self, step: Step | None) -> Iterator[str]:
        yield from (name for name in sorted(self._known) if step is None or name != step.id)
        yield INPUT

    def _output_schema(self, step: Step) -> JsonObject | None:
        if step.tool is not None:
            return spec.returns if (spec := self._context.tools.get(step.tool)) else None
        if step.output is None:
            return {"type": "string"}
        return None if output_fault(step.output) else step.output

    def _check_cycles(self) -> dict[str, int] | None:
        """The level of each step, unless there are cycles."""
        graph: Graph = self._graph
        for found in range(_MAX_CYCLES):
            try:
                depth = depths(graph)
            except Cycle as cycle:
                self._report(("steps", self._positions[cycle.steps[0]]), str(cycle))
                graph = {**graph, **dict.fromkeys(cycle.steps, ())}
            else:
                return None if found else depth
        return None

    def _reversals(self, depth: Mapping[str, int]) -> Iterator[Problem]:
        """People read a plan from top to bottom, but only its edges order it."""
        latest: dict[str, str] = {}
        for position, step in enumerate(self._plan.steps):
            spec = self._context.tools.get(step.tool or "")
            if spec is None or (spec.in_workflow and not is_wait(spec)):
                continue
            kind = "write" if spec.writes else "wait" if is_wait(spec) or step.until else "read"
            for other_kind, other in latest.items():
                if (
                    {kind, other_kind} != {"read"}
                    and depth[other] > depth[step.id]
                    and step.id not in self._graph[other]
                ):
                    message = f'this {kind} is listed after the {other_kind} "{other}" but runs before it'
                    yield self._problem(("steps", position), f"{message}: add `depends_on: {other}`, or move it up")
            if kind not in latest or depth[step.id] >= depth[latest[kind]]:
                latest[kind] = step.id


def _id_fault(name: str) -> str | None:
    if name in (INPUT, ITEM) or name.lower() in CONSTANTS:
        return f'"{name}" has its own meaning in references: choose another id'
    if not 0 < len(name) <= MAX_ID_LENGTH:
        return f"an id has 1 to {MAX_ID_LENGTH} characters"
    if "[" in name or not name.isprintable() or name != name.strip():
        return 'an id cannot hold "[" or a control character, nor start or end with a space'
    return None


def output_fault(schema: JsonObject) -> str | None:
    if schema and not schema.keys() & _SCHEMA_KEYWORDS:
        return "write it as {type: object, properties: {NAME: {type: string}}}"
    if expanded_size(schema) > _MAX_SCHEMA_PARTS:
        return f"with its references followed it has over {_MAX_SCHEMA_PARTS:,} parts: simplify it"
    return schema_fault(schema)


def _path_fault(step: Step, schema: JsonObject, path: Path) -> str | None:
    if step.for_each is None:
        return missing_from(schema, path, start=1)
    if isinstance(path[1], str):
        return f"{step.id} is the list of its items' results: write {step.id}[*].{path[1]} or {step.id}[0].{path[1]}"
    return missing_from(schema, path, start=2)


def _argument_faults(args: JsonObject, parameters: JsonObject) -> list[Fault]:
    unknown = [unknown_field((name,), parameters["properties"]) for name in args if not may_have(parameters, name)]
    return unknown + located_faults(args, parameters, _awaits_references)


def _awaits_references(error: Any) -> bool:
    """Whether a schema error might go away once references are resolved."""
    if isinstance(error.instance, str):
        # Text around a reference is still text, and `conform` may yet make a number or a boolean of it.
        never_text = error.validator == "type" and error.validator_value in ("array", "object", "null")
        return is_reference(error.instance) or ("{{" in error.instance and not never_text and not error.context)
    ambiguous = error.validator == "oneOf" and not error.context
    return (ambiguous or error.validator not in _SHAPE_KEYWORDS) and bool(texts_in(error.instance))
