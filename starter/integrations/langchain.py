"""Jalon's tools as LangChain tools, which LangGraph takes too."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, ToolException
from langgraph.types import interrupt

from ...core.base.data import Json, JsonObject
from ...core.base.errors import JalonError
from ..client.jalon import Jalon
from .caller import Caller

__all__ = ["jalon_tools"]

_call_id: ContextVar[str | None] = ContextVar("jalon_call_id")
"""LangChain hands it only to a tool whose arguments are a pydantic model."""


async def jalon_tools(
    jalon: Jalon,
    *,
    agent: str | None = None,
    thread: str | None = None,
    context: JsonObject | None = None,
    suspend: bool = False,
) -> list[BaseTool]:
    """The tools of one of Jalon's agents. Unless given a `thread`, they take the graph's `thread_id`.

    A call that needs a person waits or, with `suspend`, interrupts the graph.
    """
    caller = Caller(jalon, agent, context)

    async def make(tool: str, args: JsonObject) -> Json:
        own = ensure_config().get("configurable", {}).get("thread_id")
        named = thread or (None if own is None else str(own))
        # A graph with no thread cannot be resumed, so a call id that comes again is another graph's.
        result = await caller.call(tool, args, named and _call_id.get(), named, wait=not suspend)
        # A resumed node starts again and so looks again. Whatever it was resumed with approves nothing.
        while result.pending:
            interrupt({"jalon_run": result.run})
        if result.status != "completed":
            raise ToolException(result.text)
        return result.for_model

    return [
        _JalonTool(
            name=name,
            description=spec.description,
            args_schema=spec.described_parameters,
            handle_tool_error=True,
            make=partial(make, spec.name),
        )
        for name, spec in (await caller.tools()).items()
    ]


class _JalonTool(BaseTool):
    make: Callable[[JsonObject], Awaitable[Json]]

    async def arun(self, *args: Any, tool_call_id: str | None = None, **kwargs: Any) -> Any:
        token = _call_id.set(tool_call_id)
        try:
            return await super().arun(*args, tool_call_id=tool_call_id, **kwargs)
        finally:
            _call_id.reset(token)

    async def _arun(self, /, *_: Any, **args: Any) -> Json:
        return await self.make(args)

    def _run(self, /, *_: Any, **__: Any) -> Json:
        raise JalonError(f'Jalon\'s tool "{self.name}" is async: use `ainvoke` or `astream`')
