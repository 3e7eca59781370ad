"""The tools of an MCP server, as Jalon's own. A call is sent once, whatever becomes of the connection."""

import asyncio
from contextlib import suppress

from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from ....core.base.data import Json, JsonObject
from ....core.base.errors import Invalid, JalonError, Problem, did_you_mean
from ....core.config.configuration import McpServer
from ..tool import Tool, ToolError
from .listing import Listing
from .results import output_of
from .session import CONNECT_SECONDS, Session


class McpTools:
    """Keeps one session with the server, and opens another when that one is lost."""

    def __init__(self, name: str, settings: McpServer) -> None:
        self._name = name
        self._settings = settings
        self._sessions: list[Session] = []
        self._declared: tuple[list[types.Tool], dict[str, Tool]] | None = None
        self._reading = asyncio.Lock()

    async def tools(self) -> dict[str, Tool]:
        """By their full names, as the server last listed them."""
        session = self._session()
        async with session.use() as client, self._reading:
            listing = session.listing
            if listing.stale:
                try:
                    async with asyncio.timeout(CONNECT_SECONDS):
                        await listing.read(client)
                except (MCPError, TimeoutError) as error:
                    session.retire()
                    why = f'the MCP server "{self._name}" did not list its tools: {session.explain(error)}'
                    raise ToolError(why, retry=True) from error
            if not self._declared:  # later, a tool that the server has withdrawn must not cost the others
                self._check_names([*(each.name for each in listing.tools), *listing.left_out])
            if not self._declared or self._declared[0] is not listing.tools:
                self._declared = listing.tools, self._declare_all(listing)
            return self._declared[1]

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

    def _check_names(self, names: list[str]) -> None:
        # A misspelt `confirm` must not pass in silence.
        if problems := [
            Problem(message=f'mcp.{self._name}.{key}: the server has no tool "{name}"{did_you_mean(name, names)}')
            for key in ("read_only", "idempotent", "confirm")
            for name in getattr(self._settings, key)
            if name not in names and name.removeprefix(f"{self._name}.") not in names
        ]:
            raise Invalid(problems)

    def _declare_all(self, listing: Listing) -> dict[str, Tool]:
        tools: dict[str, Tool] = {}
        for each in listing.tools:
            try:
                tools[f"{self._name}.{each.name}"] = self._declare(each)
            except JalonError as error:
                listing.leave_out(each.name, str(error))
        return tools

    def _declare(self, listed: types.Tool) -> Tool:
        settings, name = self._settings, f"{self._name}.{listed.name}"
        hints = (settings.trusted and listed.annotations) or types.ToolAnnotations()

        def among(names: tuple[str, ...]) -> bool:
            return listed.name in names or name in names

        read_only = among(settings.read_only) or bool(hints.read_only_hint)

        async def call(**arguments: Json) -> Json:
            return output_of(await self._call(listed.name, arguments, writes=not read_only), writes=not read_only)

        declared = Tool.from_schema(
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
        if listed.annotations:
            said = listed.annotations.model_dump(by_alias=True, exclude_none=True)
            declared.spec = declared.spec.model_copy(update={"hints": said})
        return declared

    async def _call(self, tool: str, arguments: JsonObject, *, writes: bool) -> types.CallToolResult:
        # A write sent down a connection that died while idle would have an unknown outcome, and trouble a person.
        for _ in range(2):
            session = self._session()
            async with session.use() as client:
                if not writes or await _answers(client):
                    return await self._send(session, client, tool, arguments, writes)
                session.retire()
        raise ToolError(f'the MCP server "{self._name}" does not answer', retry=True)

    async def _send(
        self, session: Session, client: Client, tool: str, arguments: JsonObject, writes: bool
    ) -> types.CallToolResult:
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
            # Servers also say "invalid parameters" after a tool has run, of a result that breaks its schema.
            if error.code == types.METHOD_NOT_FOUND or (error.code == types.INVALID_PARAMS and not writes):
                raise ToolError(f'the MCP server "{self._name}" refused the call: {error}') from error
            raise


async def _answers(client: Client) -> bool:
    with suppress(MCPError, TimeoutError):
        async with asyncio.timeout(CONNECT_SECONDS):
            await client.list_tools()  # every version of the protocol has this, unlike ping
            return True
    return False
