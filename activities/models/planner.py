"""Asking a model for a plan, or for the next revision of one."""

from collections.abc import Sequence
from dataclasses import replace

from ...core.data import Json
from ...core.plans.drafts import Impossible, fresh_ids, read_draft, reply_schema
from ...core.plans.plan import Plan
from ...core.plans.reading import plan_data
from ...core.plans.validation import Grounds
from .briefing import (
    Briefing,
    StepView,
    agent_section,
    notes_section,
    paragraphs,
    section,
    steps_section,
    tools_section,
)
from .conversation import Message
from .examples import turns_of
from .gateway import Attempt, Line, Reply, excerpt

_MAX_FIELDS = 30
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


async def draft_plan(
    line: Line, briefing: Briefing, grounds: Grounds, earlier: Sequence[Attempt] = ()
) -> Reply[Plan | Impossible]:
    """A valid plan with its order edges, or the planner's word that the tools cannot do this."""
    # Servers cache a prompt's beginning, so what changes from run to run comes last.
    system = paragraphs(line.prompts.planner, agent_section(briefing.agent))
    inputs = "\n".join(f"{{{{input.{name}}}}}: {_type_of(value)}" for name, value in briefing.inputs.items())
    user = paragraphs(
        tools_section(briefing.tools.values()),
        section("Inputs, to be used by these references", inputs),
        section("Request", briefing.request),
        _revision(line, briefing),
        notes_section(briefing.notes),
    )
    messages = [*turns_of(line.prompts.planner_examples), Message(role="user", text=user)]
    reply = await line.shaped(system, messages, reply_schema(briefing.tools), earlier)
    return reply.read(lambda data: read_draft(data, grounds, [step.id for step in briefing.steps]))


def _revision(line: Line, briefing: Briefing) -> str:
    if not (briefing.plan or briefing.steps or briefing.reason):
        return ""
    previous = excerpt(plan_data(briefing.plan)["steps"], line.room // 4) if briefing.plan else ""
    first_id = next(fresh_ids({step.id for step in briefing.steps}))
    return paragraphs(
        section("The previous plan's steps", previous),
        steps_section(_as_written(briefing), line.room * 7 // 8),
        section("Why a new plan is needed", excerpt(briefing.reason, line.room // 8)),
        f'{line.prompts.replanner} The first new step is "{first_id}".',
    )


def _as_written(briefing: Briefing) -> Sequence[StepView]:
    """The steps without their resolved arguments, when those could hold an input's value."""
    if not briefing.inputs:
        return briefing.steps
    return [replace(step, args=None, description="") for step in briefing.steps]


def _type_of(value: Json, depth: int = 0) -> str:
    match value:
        case {**fields} if depth < 3 and 0 < len(fields) <= _MAX_FIELDS and all(map(str.isidentifier, fields)):
            return "{" + ", ".join(f"{name}: {_type_of(field, depth + 1)}" for name, field in fields.items()) + "}"
        case {}:  # Keys that are not plain names are data, such as e-mail addresses.
            return "object"
        case [*items]:
            return f"[{_type_of(items[0], depth + 1)}]" if items and depth < 3 else "array"
        case _:
            return next((name for kind, name in _TYPES.items() if isinstance(value, kind)), "any")
