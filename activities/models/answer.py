"""Asking a model to tell a person what came of their request."""

from collections.abc import Sequence

from .gateway import ModelClient, ModelReply, RejectedReply, excerpt
from .prompt_context import (
    PromptContext,
    agent_section,
    history_section,
    notes_section,
    paragraphs,
    section,
    steps_section,
)


async def word_answer(
    line: ModelClient,
    prompt_context: PromptContext,
    not_done: Sequence[str],
    earlier: Sequence[RejectedReply] = (),
) -> ModelReply[str]:
    """It is not shown the plan's own `result`, which may be untrue, and which it would copy."""
    user = paragraphs(
        history_section(prompt_context.history),
        section("Request", prompt_context.request),
        notes_section(prompt_context.notes),
        steps_section(prompt_context.steps, line.room * 7 // 8),
        section("Not done", excerpt("\n".join(f"- {each}" for each in not_done), line.room // 8)),
    )
    return await line.text(paragraphs(line.prompts.answer, agent_section(prompt_context.agent)), user, earlier)
