"""Asking a model for a plan, or for the next revision of one."""

from collections.abc import Sequence
from dataclasses import replace

from ...core.base.data import Json
from ...core.plans.drafts import Impossible, fresh_ids, read_draft, reply_schema
from ...core.plans.plan import Plan
from ...core.plans.reading import plan_data
from ...core.plans.validation import ValidationContext
from ...core.waits.tools import may_poll
from .conversation import ChatMessage
from .examples import spread_out, turns_of
from .gateway import ModelClient, ModelReply, RejectedReply, excerpt
from .prompt_context import (
    PromptContext,
    StepView,
    agent_section,
    history_section,
    notes_section,
    paragraphs,
    section,
    steps_section,
    tools_section,
)

_MAX_FIELDS = 30
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


async def draft_plan(
    line: ModelClient,
    prompt_context: PromptContext,
    validation_context: ValidationContext,
    earlier: Sequence[RejectedReply] = (),
) -> ModelReply[Plan | Impossible]:
    """A valid plan with its order edges, or the planner's word that the tools cannot do this."""
    # Servers cache a prompt's beginning, so what changes from run to run comes last. The agent's instructions follow
    # the examples, which would otherwise show a model ignoring them.
    inputs = "\n".join(f"{{{{input.{name}}}}}: {_type_of(value)}" for name, value in prompt_context.inputs.items())
    user = paragraphs(
        tools_section(prompt_context.tools.values()),
        line.prompts.polling if may_poll(prompt_context.tools) else "",
        agent_section(prompt_context.agent),
        section("Inputs, to be used by these references", inputs),
        history_section(prompt_context.history_for_plans),
        section("Request", prompt_context.request),
        line.prompts.after_history if prompt_context.history_for_plans else "",
        _revision(line, prompt_context),
        notes_section(prompt_context.notes),
    )
    messages = [*map(spread_out, turns_of(line.prompts.planner_examples)), ChatMessage(role="user", text=user)]
    reply = await line.shaped(line.prompts.planner, messages, reply_schema(prompt_context.tools), earlier)
    return reply.read(lambda data: read_draft(data, validation_context, [step.id for step in prompt_context.steps]))


def _revision(line: ModelClient, prompt_context: PromptContext) -> str:
    if not (prompt_context.plan or prompt_context.steps or prompt_context.reason):
        return ""
    previous = excerpt(plan_data(prompt_context.plan)["steps"], line.room // 4) if prompt_context.plan else ""
    first_id = next(fresh_ids({step.id for step in prompt_context.steps}))
    return paragraphs(
        section("The previous plan's steps", previous),
        steps_section(_as_written(prompt_context), line.room * 7 // 8),
        section("Why a new plan is needed", excerpt(prompt_context.reason, line.room // 8)),
        f'{line.prompts.replanner} The first new step is "{first_id}".',
    )


def _as_written(prompt_context: PromptContext) -> Sequence[StepView]:
    """The steps without their resolved arguments, when those could hold an input's value."""
    if not prompt_context.inputs:
        return prompt_context.steps
    return [replace(step, args=None, description="") for step in prompt_context.steps]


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
