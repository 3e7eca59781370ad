"""The built-in tools with which an agent hands work to others and talks to them."""

from ..base.data import JsonObject
from ..base.tools import ToolSpec

MAX_BROADCAST_CHARACTERS = 2_000
SPAWNED_ITERATIONS = 5

_TEXT: JsonObject = {"type": "string", "minLength": 1}
_AGENT = _TEXT | {"maxLength": 200}
_SECONDS: JsonObject = {"type": "number", "exclusiveMinimum": 0, "description": "In seconds. Usually left out."}


def _spec(name: str, description: str, required: JsonObject, optional: JsonObject) -> ToolSpec:
    """None is `read_only`, since another agent may write: each call then runs alone, in its place among the steps."""
    parameters = {"type": "object", "properties": required | optional, "required": list(required)}
    return ToolSpec(
        name=name,
        description=description,
        parameters=parameters | {"additionalProperties": False},
        in_workflow=True,
        from_model=True,
    )


DELEGATE_WORK = _spec(
    "delegate_work",
    "Have another agent do a piece of work, and get its result. It sees only the task and context that you give.",
    {"agent": _AGENT, "task": _TEXT},
    {"context": {"type": "string"}, "timeout": _SECONDS},
)
SPAWN_AGENT = _spec(
    "spawn_agent",
    "Make a new agent, with your tools, for one task. Unless you wait for its result, it works alongside you.",
    {"role": _AGENT, "goal": _TEXT, "task": _TEXT},
    {
        "wait_for_result": {"type": "boolean", "default": True},
        "allow_delegation": {"type": "boolean", "default": False},
    },
)
ASK_AGENT = _spec(
    "ask_agent",
    "Ask another agent a question, and get its answer.",
    {"agent": _AGENT, "question": _TEXT},
    {"intent": _AGENT | {"default": "clarify", "description": "Usually left out."}, "timeout": _SECONDS},
)
BROADCAST = _spec(
    "broadcast",
    "Tell every other agent something. They do not answer.",
    {"message": _TEXT | {"maxLength": MAX_BROADCAST_CHARACTERS}},
    {},
)
TEAM_TOOLS = (DELEGATE_WORK, SPAWN_AGENT, ASK_AGENT, BROADCAST)
