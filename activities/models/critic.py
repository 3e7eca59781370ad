"""Asking a model whether a finished attempt did what was asked."""

from collections.abc import Sequence

from ...core.base.data import Json
from ...core.runs.verdicts import Correction
from ...core.schemas.output_schemas import record
from .gateway import ModelClient, ModelReply, RejectedReply, excerpt
from .prompt_context import (
    PromptContext,
    agent_section,
    data_section,
    history_section,
    list_section,
    notes_section,
    paragraphs,
    section,
    steps_section,
)

_TEXT = {"type": "string"}
_CORRECTION = record({"kind": _TEXT, "description": _TEXT}, {"suggestion": _TEXT})
_VERDICT = record({"corrections": {"type": "array", "items": _CORRECTION}})


async def judge(
    line: ModelClient, prompt_context: PromptContext, result: Json, earlier: Sequence[RejectedReply] = ()
) -> ModelReply[tuple[Correction, ...]]:
    """No corrections is a pass. An unreadable reply has faults and no value."""
    user = paragraphs(
        history_section(prompt_context.history),
        section("Request", prompt_context.request),
        data_section("Inputs", prompt_context.inputs, line.room // 8),
        notes_section(prompt_context.notes),
        list_section("Approvals", prompt_context.approvals),
        steps_section(prompt_context.steps, line.room * 5 // 8),
        section("Your corrections of earlier attempts", excerpt("\n".join(prompt_context.corrections))),
        section("Result", excerpt(result, line.room // 4) or "(empty)"),
    )
    system = paragraphs(line.prompts.critic, agent_section(prompt_context.agent))
    reply = await line.structured(system, user, _VERDICT, earlier)
    return reply.read(lambda verdict: tuple(Correction(**correction) for correction in verdict["corrections"]))
