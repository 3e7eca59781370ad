"""The built-in tool with which a run asks a person."""

from ..base.tools import ToolSpec

ASK_USER = ToolSpec(
    name="ask_user",
    description="Ask the person a question, and wait for their answer.",
    parameters={
        "type": "object",
        "properties": {"question": {"type": "string", "minLength": 1}},
        "required": ["question"],
        "additionalProperties": False,
    },
    returns={"type": "string"},
    read_only=True,
    in_workflow=True,
)
