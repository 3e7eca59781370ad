"""The planner's reply: the schema that constrains it, and reading it into a plan."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count

from ..base.data import Json, JsonObject
from ..base.errors import Invalid, JalonError, Problem
from ..base.tools import ToolSpec
from ..schemas.output_schemas import QUOTED_NUMBER, REFERENCE, record, simplified
from ..waits.tools import may_poll
from .graph import in_listed_order
from .plan import Plan, Step
from .reading import plan_from
from .references import INPUT, is_reference, names_in, sources, texts_in
from .validation import ValidationContext, validate

_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_NUMBERS = ({"type": "number"}, {"type": "integer"})
_ITEMS: JsonObject = {"anyOf": [REFERENCE, {"type": "array", "items": {}}]}
_ANY_SCHEMA: JsonObject = {"type": "object", "additionalProperties": True}
_CONTROLS: JsonObject = {"for_each": _ITEMS, "when": _TEXT, "on_error": {"enum": ["fail", "continue"]}}
_POLLING: JsonObject = {"until": _TEXT, "every": _TEXT, "timeout": _TEXT}
_NOT_THE_PLANNERS = ("gate", "on_failure", "eager", "inputs", "source", "possible")
"""A planner does not choose how its plan is gated or run, nor what the run's inputs are."""
_NOT_A_PLACEHOLDER = Problem(
    message="braces are only for the output of a step: add one to look it up, and copy any other value from the request"
)
"""Told only that a step is unknown, a small model makes up another name for it."""


@dataclass(frozen=True)
class Impossible:
    """The planner's answer that the tools cannot do what was asked."""

    reason: str


def reply_schema(tools: Mapping[str, ToolSpec]) -> JsonObject:
    """A straight list of steps. It has no `depends_on`, which small models get wrong and Jalon can derive."""
    kinds = [
        record(
            {"id": _TEXT, "tool": {"enum": [name]}, "args": _arguments(simplified(tool.parameters))},
            _CONTROLS | {"description": _TEXT} | (_POLLING if may_poll(tools) and _can_be_polled(tool) else {}),
        )
        for name, tool in tools.items()
    ]
    kinds.append(record({"id": _TEXT, "description": _TEXT}, {"output": _ANY_SCHEMA} | _CONTROLS))
    # A small model writes only the fields that it has to, and cannot refuse once it has opened the list of steps.
    # Unless it has first put the whole job into words and named its writes, it stops after one step.
    steps = {"type": "array", "items": {"anyOf": kinds}}
    writes = [name for name, tool in tools.items() if tool.writes]
    names = {"type": "array", "items": {"enum": writes} if writes else _TEXT, "description": "The steps' writes"}
    always = {"possible": _FLAG, "goal": _TEXT, "writes": names, "steps": steps, "continue": _FLAG}
    return record(always, {"result": _TEXT})


def _can_be_polled(tool: ToolSpec) -> bool:
    return tool.read_only and not tool.in_workflow


def _arguments(shape: JsonObject) -> JsonObject:
    """The shape, with a reference allowed for each of its parts. Its descriptions are in the prompt already."""
    shape = {key: value for key, value in shape.items() if key != "description"}
    if "properties" in shape:
        shape["properties"] = {name: _or_reference(field) for name, field in shape["properties"].items()}
    if "items" in shape:
        shape["items"] = _or_reference(shape["items"])
    if "anyOf" in shape:
        shape["anyOf"] = [_arguments(choice) for choice in shape["anyOf"]]
    return shape


def _or_reference(shape: JsonObject) -> JsonObject:
    shape = _arguments(shape)
    if shape in ({}, _TEXT):
        return shape
    choices: list[JsonObject] = shape.get("anyOf", [shape])
    quoted = [QUOTED_NUMBER] if any(choice in _NUMBERS for choice in choices) else []
    return {"anyOf": [*choices, *quoted, REFERENCE]}


def fresh_ids(taken: Collection[str]) -> Iterator[str]:
    return (f"s{number}" for number in count(1) if f"s{number}" not in taken)


def read_draft(reply: Json, context: ValidationContext, used_ids: Collection[str] = ()) -> Plan | Impossible:
    """A valid plan whose graph gives the result of running the list in order. Raises every fault at once."""
    if not isinstance(reply, dict):
        raise JalonError('the reply must be a JSON object with "steps"')
    data = _without_nulls({**reply})
    if data.get("possible") is False:
        return Impossible(str(data.get("result") or "no tool is made for it"))
    named = data.pop("writes", [])
    data = {key: value for key, value in data.items() if key not in _NOT_THE_PLANNERS}
    # Written before any step has run, a result that reads none of them could only be made up.
    blind = data.get("steps") and not context.finished
    if "result" in data and (data["result"] == "" or (blind and not texts_in(data["result"]))):
        del data["result"]
    if not data.setdefault("steps", []) and (data.get("continue") or "result" not in data):
        raise JalonError('a plan with no steps needs "result" to say why, and cannot "continue"')
    if isinstance(data["steps"], list):
        data["steps"] = _named(data["steps"], {*context.finished, *used_ids})
    plan = _checked(plan_from(data), replace(context, has_model=True))
    if forgotten := _forgotten_writes(named, plan, context):
        raise JalonError(f'"writes" names {", ".join(forgotten)}, which no step calls: add a step for each')
    return plan


def _forgotten_writes(named: Json, plan: Plan, context: ValidationContext) -> list[str]:
    """A first plan that stops short of what it set out to do would end as completed. A stage is not the last word."""
    if plan.continues or context.finished or type(named) is not list:
        return []
    called = {step.tool for step in plan.steps}
    return [name for name, tool in context.tools.items() if tool.writes and name in named and name not in called]


def result_is_words(plan: Plan) -> bool:
    """Whether the planner or a model step has made the result up, as text or as labelled data, rather than a tool."""
    if plan.result is not None and not is_reference(plan.result):
        return True
    shown = [step.id for step in plan.steps[-1:]] if plan.result is None else names_in(plan.result)
    return any(step.id in shown and step.tool is None and step.output is None for step in plan.steps)


def _without_nulls(data: JsonObject) -> JsonObject:
    return {key: value for key, value in data.items() if value is not None}


def _named(steps: Json, used_ids: Collection[str]) -> list[Json]:
    """The steps, with an id for each that has none."""
    written: list[Json] = [_without_nulls({**step}) if type(step) is dict else step for step in steps]
    mappings: list[JsonObject] = [step for step in written if type(step) is dict]
    ids = fresh_ids({*used_ids, *(str(step.get("id")) for step in mappings)})
    for step in mappings:
        step["id"] = step.get("id") or next(ids)
    return written


def _checked(plan: Plan, context: ValidationContext) -> Plan:
    def acts(step: Step) -> bool:
        """A delegate is no write itself, but it may make some. What is listed after a wait must not run before it."""
        tool = context.tools.get(step.tool or "")
        return tool is not None and (tool.writes or tool.in_workflow or step.until is not None)

    checked = validate(plan, context)
    if not checked.problems:
        # The order edges close a cycle when a step refers to a later one across a write.
        checked = validate(in_listed_order(checked.plan, acts), context)
    if problems := [
        *checked.problems,
        *_left_for_extraction(plan, context.tools),
        *_ungranted_polls(plan, context.tools),
    ]:
        known = {INPUT, *context.finished, *(step.id for step in plan.steps)}
        invented = not all(known.issuperset(sources(step)) for step in plan.steps)
        raise Invalid([*problems, _NOT_A_PLACEHOLDER] if invented else problems)
    return checked.plan


def _ungranted_polls(plan: Plan, tools: Mapping[str, ToolSpec]) -> Iterator[Problem]:
    for step in () if may_poll(tools) else plan.steps:
        if step.until is not None:
            yield Problem(step=step.id, message='this agent cannot wait: remove "until"')


def _left_for_extraction(plan: Plan, tools: Mapping[str, ToolSpec]) -> Iterator[Problem]:
    """Validation lets a described step omit arguments. A planner's step may not: the gate must show them."""
    for step in plan.steps:
        if step.description.strip() and (tool := tools.get(step.tool or "")):
            for name in tool.parameters.get("required", ()):
                if name not in (step.args or {}):
                    yield Problem(step=step.id, message=f'arguments of {tool.name}: "{name}" is required')
