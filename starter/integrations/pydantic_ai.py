"""Jalon's tools as a pydantic-ai toolset."""

from typing import Any

from pydantic_ai import CallDeferred, DeferredToolRequests, DeferredToolResults, RunContext, ToolDefinition, ToolFailed
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from ...core.base.data import Json, JsonObject
from ...core.outside.results import CallResult
from ..client.calls import result_of
from ..client.jalon import Jalon
from .caller import Caller

__all__ = ["JalonToolset"]

_RUN, _JOINED = "jalon_run", "jalon_joined"
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())
"""The worker validates the arguments."""


class JalonToolset(AbstractToolset[Any]):
    """The tools of one of Jalon's agents. Unless given a `thread`, each conversation is one.

    A call that needs a person waits or, with `suspend`, ends the agent's run with `DeferredToolRequests`.
    """

    def __init__(
        self,
        jalon: Jalon,
        *,
        agent: str | None = None,
        thread: str | None = None,
        context: JsonObject | None = None,
        suspend: bool = False,
    ) -> None:
        self._caller = Caller(jalon, agent, context)
        self._id = f"jalon-{agent}" if agent else "jalon"
        self._thread = thread
        self._suspend = suspend

    @property
    def id(self) -> str:
        return self._id

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name,
                    description=spec.description,
                    parameters_json_schema=spec.described_parameters,
                    sequential=spec.writes,
                ),
                max_retries=ctx.max_retries,
                args_validator=_ANY_OBJECT,
            )
            for name, spec in (await self._caller.tools()).items()
        }

    async def call_tool(self, name: str, tool_args: JsonObject, ctx: RunContext[Any], tool: ToolsetTool[Any]) -> Json:
        spec, thread = (await self._caller.tools())[name], self._thread or ctx.conversation_id
        result = await self._caller.call(spec.name, tool_args, ctx.tool_call_id, thread, wait=not self._suspend)
        if result.pending:
            raise CallDeferred({_RUN: result.run, _JOINED: result.joined})
        if isinstance(returned := _returned(result), ToolFailed):
            raise returned
        return returned

    async def results(self, requests: DeferredToolRequests) -> DeferredToolResults:
        """Waits for the calls that Jalon has deferred, and gives what the agent needs to go on."""
        calls: dict[str, Json] = {}
        for call, about in requests.metadata.items():
            if _RUN in about:
                result = await result_of(self._caller.jalon, about[_RUN], wait=True, timeout=None)
                calls[call] = _returned(result.model_copy(update={"joined": about[_JOINED]}))
        return DeferredToolResults(calls=calls)


def _returned(result: CallResult) -> Json | ToolFailed:
    return result.for_model if result.status == "completed" else ToolFailed(result.text)
