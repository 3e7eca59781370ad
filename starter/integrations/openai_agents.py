"""Jalon's tools for the OpenAI Agents SDK."""

from typing import Any

from agents import FunctionTool, RunContextWrapper
from agents.tool_context import ToolContext
from pydantic import TypeAdapter, ValidationError

from ...core.base.data import JsonObject
from ...core.base.errors import faults_of
from ...core.base.tools import ToolSpec
from ..client.jalon import Jalon
from .caller import Caller

__all__ = ["jalon_tools"]

_OBJECT = TypeAdapter(JsonObject)


async def jalon_tools(
    jalon: Jalon,
    *,
    agent: str | None = None,
    thread: str | None = None,
    context: JsonObject | None = None,
    suspend: bool = False,
) -> list[FunctionTool]:
    """The tools of one of Jalon's agents.

    A call that needs a person waits or, with `suspend`, ends the agent's run with an interruption.
    """
    caller = Caller(jalon, agent, context)

    def adapted(name: str, spec: ToolSpec) -> FunctionTool:
        async def is_pending(_: RunContextWrapper[Any], args: JsonObject, call_id: str) -> bool:
            """Only making the call can tell whether it needs a person. `invoke` then attaches to it."""
            return (await caller.call(spec.name, args, call_id, thread, wait=False)).pending

        async def invoke(ctx: ToolContext[Any], arguments: str) -> str:
            try:
                args = _OBJECT.validate_json(arguments or "{}")
            except ValidationError as error:
                return f"Failed: the arguments are not a JSON object ({faults_of(error)})"
            return (await caller.call(spec.name, args, ctx.tool_call_id, thread, wait=True)).text

        return FunctionTool(
            name=name,
            description=spec.description,
            params_json_schema=spec.described_parameters,
            on_invoke_tool=invoke,
            strict_json_schema=False,
            needs_approval=is_pending if suspend else False,
        )

    return [adapted(name, spec) for name, spec in (await caller.tools()).items()]
