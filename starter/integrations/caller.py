"""What every adapter shares: an agent's tools under names that providers accept, and a run id for each call."""

from ...core.base.data import JsonObject, digest_of
from ...core.base.tools import ToolSpec, wire_name
from ...core.outside.results import CallResult
from ..client.jalon import Jalon


class Caller:
    def __init__(self, jalon: Jalon, agent: str | None, context: JsonObject | None) -> None:
        self.jalon = jalon
        self._agent = agent
        self._context = context or {}
        self._tools: dict[str, ToolSpec] | None = None

    async def tools(self) -> dict[str, ToolSpec]:
        if self._tools is None:
            self._tools = {wire_name(spec.name): spec for spec in await self.jalon.tools(self._agent)}
        return self._tools

    async def call(
        self, tool: str, args: JsonObject, call_id: str | None, thread: str | None, *, wait: bool
    ) -> CallResult:
        """A resumed agent gives the same `call_id` again. That alone is no run id, since some servers count from 0."""
        run = f"call-{digest_of(self._agent, self._context, thread, call_id, tool, args)[:20]}" if call_id else None
        return await self.jalon.call(
            tool, args, id=run, thread=thread, agent=self._agent, context=self._context, wait=wait
        )
