"""MCP servers as other programs' files list them."""

from ..base.paths import Path, has, members, value_at
from ..documents import Document

_BLOCKS: tuple[Path, ...] = (("mcp", "mcpServers"), ("mcp", "servers"), ("mcpServers",), ("servers",))
_SYNONYMS = {"serverUrl": "url", "httpUrl": "url", "transport": "type", "transportType": "type"}
_IGNORED = ("disabled", "description", "autoApprove", "alwaysAllow")
"""What another program approves unasked is no reason to skip a gate."""


def with_pasted_servers(document: Document) -> Document:
    """With each server under `mcp`, in Jalon's words, and without those that are disabled."""
    for block in _BLOCKS:
        servers = _mapping_at(document, block)
        # A server may itself be named "servers".
        if servers is not None and all(type(each) is dict for each in servers.values()):
            for name in servers:
                document = document.moved((*block, name), ("mcp", name))
            if not _mapping_at(document, block):
                document = document.without(block)
    for name in _mapping_at(document, ("mcp",)) or ():
        server = _mapping_at(document, ("mcp", name)) or {}
        for key in server:
            if key in _SYNONYMS:
                document = document.moved(("mcp", name, key), ("mcp", name, _SYNONYMS[key]))
            elif key in _IGNORED:
                document = document.without(("mcp", name, key))
        if str(server.get("disabled")).lower() in ("true", "yes", "on", "1"):
            document = document.without(("mcp", name))
    return document


def _mapping_at(document: Document, path: Path) -> dict[str, object] | None:
    if not all(has(value_at(document.data, path[:end]), key) for end, key in enumerate(path)):
        return None
    found = value_at(document.data, path)
    return {str(key): value for key, value in members(found)} if type(found) is dict else None
