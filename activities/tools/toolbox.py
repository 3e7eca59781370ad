"""All the tools of a worker, and which of them an agent is granted."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ...core.base.errors import Invalid, JalonError, Problem, did_you_mean
from ...core.base.tools import ToolSpec
from ...core.config.configuration import McpServer
from .tool import Tool, is_tool

if TYPE_CHECKING:
    from .mcp.tools import McpTools


class Toolbox:
    """`built_in` tools, and the `engine` ones that a workflow runs itself, are granted only by name.

    Of two tools with one name, the user's own wins. A method that needs an MCP server which cannot be reached raises
    `ToolError(retry=True)`.
    """

    def __init__(
        self,
        tools: Sequence[Tool],
        *,
        built_in: Sequence[Tool] = (),
        engine: Sequence[ToolSpec] = (),
        mcp: Mapping[str, McpServer] = {},
    ) -> None:
        self._own = _by_name(tools)
        self._tools = {each.name: each for each in built_in} | self._own
        self._engine = {spec.name: spec for spec in engine}
        self._settings = dict(mcp)
        self._servers: dict[str, McpTools] = {}

    @property
    def servers(self) -> list[str]:
        return list(self._settings)

    def names(self) -> list[str]:
        """The names that are known without connecting to anything."""
        return list(self.local())

    async def specs(self) -> dict[str, ToolSpec]:
        return await self._remote(self._settings) | self.local()

    async def granted(self, names: Sequence[str] | None) -> dict[str, ToolSpec]:
        """The tools that `names` stand for. None stands for all of the user's own and of the MCP servers'."""
        local = self.local()
        if names is None:
            remote = await self._remote(self._settings)
            return {name: local.get(name) or remote[name] for name in (*remote, *self._own)}
        needed = {server for name in names if name not in local and (server := self._server_of(name))}
        known = await self._remote(sorted(needed)) | local
        granted: dict[str, ToolSpec] = {}
        problems: list[Problem] = []
        for name in names:
            found = [each for each in known if each == name or (name.endswith(".*") and each.startswith(name[:-1]))]
            granted |= {each: known[each] for each in found}
            if not found and name not in (wildcards := [f"{server}.*" for server in self._settings]):
                problems.append(Problem(message=f'unknown tool "{name}"{did_you_mean(name, [*known, *wildcards])}'))
        if problems:
            raise Invalid(problems)
        return granted

    async def get(self, name: str) -> Tool | None:
        if name in self._tools or not (server := self._server_of(name)):
            return self._tools.get(name)
        return (await self._server(server).tools()).get(name)

    @property
    def readers(self) -> Mapping[str, Tool]:
        """The tools that can be asked about their arguments without connecting to anything."""
        return self._tools

    def replace(self, tools: Sequence[Tool]) -> None:
        """Puts tools in the place of those with their names, and leaves the grants as they are."""
        self._tools |= _by_name(tools)

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers.values()))

    def local(self) -> dict[str, ToolSpec]:
        return self._engine | {name: each.spec for name, each in self._tools.items()}

    async def _remote(self, servers: Iterable[str]) -> dict[str, ToolSpec]:
        listings = await asyncio.gather(*(self._server(name).tools() for name in servers))
        return {name: each.spec for listing in listings for name, each in listing.items()}

    def _server_of(self, name: str) -> str | None:
        server, dot, _ = name.partition(".")
        return server if dot and server in self._settings else None

    def _server(self, name: str) -> "McpTools":
        if name not in self._servers:
            from .mcp.tools import McpTools  # the SDK is slow to import, and most workers never need it

            self._servers[name] = McpTools(name, self._settings[name])
        return self._servers[name]


def _by_name(tools: Iterable[object]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for each in tools:
        if not is_tool(each):
            raise JalonError(f"{getattr(each, '__name__', each)!r} is not a tool: decorate the function with @tool")
        if (first := named.setdefault(each.name, each)) is not each:
            raise JalonError(
                f'two tools are named "{each.name}", in {first.__module__} and in {each.__module__}: '
                'rename one with @tool(name="…")'
            )
    return named
