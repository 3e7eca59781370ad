"""A server's list of tools, read so that one odd tool costs no other."""

import logging
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import MCPError

from ....core.base.data import Json, JsonObject
from ....core.base.paths import has, members
from ....core.schemas.repair import repaired
from ....core.schemas.validation import schema_fault

_logger = logging.getLogger(__name__)


class Listing:
    """Also the SDK's middleware: it sees each page before the SDK, which would refuse a page for one tool."""

    def __init__(self, server: str) -> None:
        self._server = server
        self.left_out: set[str] = set()
        self.stale = True
        """The server has said that its tools changed, or they have not been read yet."""
        self.tools: list[types.Tool] = []

    async def __call__(self, message: Any, call_next: Any) -> JsonObject:
        result: JsonObject = await call_next(message)
        if message.method != "tools/list":
            return result
        return result | {"tools": [tool for _, each in members(result.get("tools")) if (tool := self._usable(each))]}

    async def hear(self, message: object) -> None:
        self.stale |= isinstance(message, types.ToolListChangedNotification)

    async def read(self, client: Client) -> None:
        self.stale = False  # first, so that a change during the reading is not lost
        try:
            self.tools = await _every_page(client)
        except BaseException:
            self.stale = True
            raise

    def leave_out(self, name: str, why: str) -> None:
        if name not in self.left_out:
            self.left_out.add(name)
            _logger.warning("MCP server %s: left out the tool %r: %r", self._server, name, why)

    def _usable(self, tool: Json) -> JsonObject | None:
        """Only what Jalon reads of it, so that nothing else can be at fault."""
        if not (has(tool, "name") and isinstance(name := tool["name"], str)):
            return self.leave_out("", "it has no name")
        parameters: Json = tool.get("inputSchema") or {}
        if type(parameters) is not dict or not _is_object(parameters := repaired(tool.get("inputSchema") or {})):
            return self.leave_out(name, 'its inputSchema must have "type": "object"')
        hints = {key: hint for key, hint in members(tool.get("annotations")) if key != "title" and type(hint) is bool}
        usable: JsonObject = {"name": name, "inputSchema": _with_required(parameters), "annotations": hints}
        if isinstance(tool.get("description"), str):
            usable["description"] = tool["description"]
        if has(returns := tool.get("outputSchema"), "type") and returns["type"] == "object":
            usable |= {} if schema_fault(returns) else {"outputSchema": returns}
        return usable


def _is_object(schema: JsonObject) -> bool:
    kinds = schema.get("type", "object")
    return "object" in ([kinds] if isinstance(kinds, str) else kinds)


def _with_required(schema: JsonObject) -> JsonObject:
    """An argument that is required and not described could otherwise be neither given nor left out."""
    schema = schema | {"type": "object"}
    if "properties" in schema and schema.keys().isdisjoint(("additionalProperties", "allOf", "anyOf", "oneOf", "$ref")):
        unlisted = [name for name in schema.get("required", ()) if name not in schema["properties"]]
        schema["properties"] = schema["properties"] | {name: {} for name in unlisted}
    return schema


async def _every_page(client: Client) -> list[types.Tool]:
    """An empty cursor is a cursor. Some servers mean the end by it, and then start again or refuse it."""
    listed: dict[str, types.Tool] = {}
    seen: set[str | None] = set()
    cursor = None
    while True:
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            if cursor == "" and type(error) is MCPError:
                break
            raise
        known = len(listed)
        listed |= {tool.name: tool for tool in page.tools}
        seen.add(cursor)
        cursor = page.next_cursor
        if cursor is None or (cursor in seen and len(listed) == known):
            break
    return list(listed.values())
