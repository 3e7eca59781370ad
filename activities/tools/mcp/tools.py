"""The tools of an MCP server, as Jalon's own. A call is sent once, whatever becomes of the connection."""

import asyncio
import logging
from contextlib import suppress

from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from ....core.base.data import Json, JsonObject
from ....core.base.errors import Invalid, JalonError, Problem, did_you_mean
from ....core.config.configuration import McpServer
from ..tool import Tool, ToolError
from .session import CONNECT_SECONDS, Session

_NEVER_RAN = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

_logger = logging.getLogger(__name__)


class McpTools:
    """Keeps one session with the server, and opens another when that one is lost."""

    def __init__(self, name: str, settings: McpServer) -> None:
        self._name = name
        self._settings = settings
        self._sessions: list[Session] = []
        self._listing: tuple[Session, dict[str, Tool]] | None = None

    async def tools(self) -> dict[str, Tool]:
        """By their full names, as the server listed them when the session opened."""
        session = self._session()
        async with session.use():
            if not self._listing or self._listing[0] is not session:
                self._listing = session, self._declare_all(session.listed)
            return self._listing[1]

    async def close(self) -> None:
        sessions, self._sessions = self._sessions, []
        for session in sessions:
            session.end()
        await asyncio.gather(*(session.task for session in sessions), return_exceptions=True)

    def _session(self) -> Session:
        if not (self._sessions and self._sessions[-1].usable):
            draining = [session for session in self._sessions if not session.task.done()]
            self._sessions = [*draining, Session(self._name, self._settings)]
        return self._sessions[-1]

    def _declare_all(self, listed: list[types.Tool]) -> dict[str, Tool]:
        names = [each.name for each in listed]
        # A misspelt `confirm` must not pass in silence.
        if problems := [
            Problem(message=f'mcp.{self._name}.{key}: the server has no tool "{name}"{did_you_mean(name, names)}')
            for key in ("read_only", "idempotent", "confirm")
            for name in getattr(self._settings, key)
            if name not in names and name.removeprefix(f"{self._name}.") not in names
        ]:
            raise Invalid(problems)
        tools: dict[str, Tool] = {}
        for each in listed:
            try:
                tools[f"{self._name}.{each.name}"] = self._declare(each)
            except JalonError as error:
                _logger.warning("MCP server %s: left out a tool: %r", self._name, str(error))
        return tools

    def _declare(self, listed: types.Tool) -> Tool:
        settings, name = self._settings, f"{self._name}.{listed.name}"
        hints = (settings.trusted and listed.annotations) or types.ToolAnnotations()

        def among(names: tuple[str, ...]) -> bool:
            return listed.name in names or name in names

        read_only = among(settings.read_only) or bool(hints.read_only_hint)

        async def call(**arguments: Json) -> Json:
            return _value(await self._call(listed.name, arguments, writes=not read_only))

        return Tool.from_schema(
            name,
            listed.description or "",
            listed.input_schema,
            call,
            returns=listed.output_schema,
            read_only=read_only,
            idempotent=among(settings.idempotent) or bool(hints.idempotent_hint),
            confirm=among(settings.confirm),
            timeout=settings.timeout,
        )

    async def _call(self, tool: str, arguments: JsonObject, *, writes: bool) -> types.CallToolResult:
        # A write sent down a connection that died while idle would have an unknown outcome, and trouble a person.
        for _ in range(2):
            session = self._session()
            async with session.use() as client:
                if not writes or await _answers(client):
                    return await self._send(session, client, tool, arguments)
                session.retire()
        raise ToolError(f'the MCP server "{self._name}" does not answer', retry=True)

    async def _send(self, session: Session, client: Client, tool: str, arguments: JsonObject) -> types.CallToolResult:
        try:
            # `client.call_tool` would send some calls again.
            return await client.session.call_tool(
                tool, arguments, read_timeout_seconds=self._settings.timeout.total_seconds()
            )
        except SessionNotFoundError as error:
            session.retire()
            raise ToolError(f'the MCP server "{self._name}" has ended the session', retry=True) from error
        except ConnectionClosedError as error:
            session.retire()
            raise ConnectionError(f'lost the MCP server "{self._name}": {session.explain(error)}') from error
        except MCPError as error:
            if error.code in _NEVER_RAN:
                raise ToolError(f'the MCP server "{self._name}" refused the call: {error}') from error
            raise


async def _answers(client: Client) -> bool:
    with suppress(MCPError, TimeoutError):
        async with asyncio.timeout(CONNECT_SECONDS):
            await client.list_tools()  # every version of the protocol has this, unlike ping
            return True
    return False


def _value(result: types.CallToolResult) -> Json:
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if result.is_error:
        raise ToolError("\n".join(texts) or "the tool reported an error, and gave no reason")
    if result.structured_content is not None:
        return result.structured_content
    if len(texts) == len(result.content):
        return "\n".join(texts)
    return [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
