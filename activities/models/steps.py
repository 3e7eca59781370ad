"""What a model does inside a plan: answering a step, and filling in a tool's arguments."""

from collections.abc import Sequence

from ...core.base.data import Json, JsonObject, to_json
from ...core.base.errors import JalonError
from ...core.base.tools import ToolSpec
from ...core.schemas import validation
from .conversation import ChatMessage
from .gateway import ModelClient, ModelReply, RejectedReply, conforming, excerpt
from .prompt_context import (
    PromptContext,
    agent_section,
    data_section,
    history_section,
    notes_section,
    paragraphs,
    section,
    tools_section,
)


async def answer_step(
    client: ModelClient,
    prompt_context: PromptContext,
    description: str,
    sources: JsonObject,
    output: JsonObject | None,
    earlier: Sequence[RejectedReply] = (),
) -> ModelReply[Json]:
    """Text, or JSON that satisfies `output`."""
    system = paragraphs(client.prompts.step, agent_section(prompt_context.agent))
    task = _task(client, prompt_context, description, sources)
    if output is None:
        return await client.text(system, task, earlier)
    task = paragraphs(task, section("Reply with JSON that fits this schema", to_json(output)))
    return await client.structured(system, task, output, earlier)


async def extract_arguments(
    client: ModelClient,
    prompt_context: PromptContext,
    spec: ToolSpec,
    description: str,
    given: JsonObject,
    sources: JsonObject,
    earlier: Sequence[RejectedReply] = (),
) -> ModelReply[JsonObject]:
    """All of a call's arguments. Those of `given` that are valid stay, whatever the model says."""
    kept = {name: value for name, value in given.items() if _is_valid(name, value, spec.parameters)}
    wanted = spec.parameters | {
        "properties": {
            name: field for name, field in spec.parameters.get("properties", {}).items() if name not in kept
        },
        "required": [name for name in spec.parameters.get("required", ()) if name not in kept],
    }
    system = paragraphs(client.prompts.extraction, agent_section(prompt_context.agent), tools_section([spec]))
    task = paragraphs(
        data_section("Arguments that are already set", kept, client.room // 8),
        data_section(
            "Arguments that need mending", {n: v for n, v in given.items() if n not in kept}, client.room // 8
        ),
        _task(client, prompt_context, description, sources),
    )

    def completed(found: Json) -> JsonObject:
        if not isinstance(found, dict):
            raise JalonError("the reply must be a JSON object of arguments")
        return conforming({**found, **kept}, spec.parameters)

    return (await client.shaped(system, [ChatMessage(role="user", text=task)], wanted, earlier)).read(completed)


def _is_valid(name: str, value: Json, parameters: JsonObject) -> bool:
    alone: JsonObject = parameters | {"required": []}
    return not validation.faults(validation.conform({name: value}, alone), alone)


def _task(client: ModelClient, prompt_context: PromptContext, description: str, sources: JsonObject) -> str:
    # The description arrives with its references filled in, so it may hold tool output too.
    return paragraphs(
        history_section(prompt_context.history_for_plans),
        section("The request that the plan serves", prompt_context.request),
        notes_section(prompt_context.notes),
        data_section("Data", sources, client.room // 2),
        section("Task", excerpt(description, client.room // 2)),
    )
