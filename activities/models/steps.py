"""What a model does inside a plan: answering a step, and filling in a tool's arguments."""

from collections.abc import Sequence

from ...core import schemas
from ...core.data import Json, JsonObject, to_json
from ...core.errors import JalonError
from ...core.tools import ToolSpec
from .briefing import Briefing, agent_section, data_section, notes_section, paragraphs, section, tools_section
from .conversation import Message
from .gateway import Attempt, Line, Reply, conforming, excerpt


async def answer_step(
    line: Line,
    briefing: Briefing,
    description: str,
    sources: JsonObject,
    output: JsonObject | None,
    earlier: Sequence[Attempt] = (),
) -> Reply[Json]:
    """Text, or JSON that satisfies `output`."""
    system = paragraphs(line.prompts.step, agent_section(briefing.agent))
    task = _task(line, briefing, description, sources)
    if output is None:
        return await line.text(system, task, earlier)
    task = paragraphs(task, section("Reply with JSON that fits this schema", to_json(output)))
    return await line.structured(system, task, output, earlier)


async def extract_arguments(
    line: Line,
    briefing: Briefing,
    spec: ToolSpec,
    description: str,
    given: JsonObject,
    sources: JsonObject,
    earlier: Sequence[Attempt] = (),
) -> Reply[JsonObject]:
    """All of a call's arguments. Those of `given` that are valid stay, whatever the model says."""
    kept = {name: value for name, value in given.items() if _is_valid(name, value, spec.parameters)}
    wanted = spec.parameters | {
        "properties": {
            name: field for name, field in spec.parameters.get("properties", {}).items() if name not in kept
        },
        "required": [name for name in spec.parameters.get("required", ()) if name not in kept],
    }
    system = paragraphs(line.prompts.extraction, agent_section(briefing.agent), tools_section([spec]))
    task = paragraphs(
        data_section("Arguments that are already set", kept, line.room // 8),
        data_section("Arguments that need mending", {n: v for n, v in given.items() if n not in kept}, line.room // 8),
        _task(line, briefing, description, sources),
    )

    def completed(found: Json) -> JsonObject:
        if not isinstance(found, dict):
            raise JalonError("the reply must be a JSON object of arguments")
        return conforming({**found, **kept}, spec.parameters)

    return (await line.shaped(system, [Message(role="user", text=task)], wanted, earlier)).read(completed)


def _is_valid(name: str, value: Json, parameters: JsonObject) -> bool:
    alone: JsonObject = parameters | {"required": []}
    return not schemas.faults(schemas.conform({name: value}, alone), alone)


def _task(line: Line, briefing: Briefing, description: str, sources: JsonObject) -> str:
    # The description arrives with its references filled in, so it may hold tool output too.
    return paragraphs(
        section("The request that the plan serves", briefing.request),
        notes_section(briefing.notes),
        data_section("Data", sources, line.room // 2),
        section("Task", excerpt(description, line.room // 2)),
    )
