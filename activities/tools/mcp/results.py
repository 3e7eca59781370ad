"""From the result of an MCP call to a step's output."""

from collections.abc import Iterator

from mcp import types
from pydantic_core import from_json

from ....core.base.content import MCP_TEXT
from ....core.base.data import Json
from ....core.base.paths import members
from ..context import ToolError

_AFTER_THE_CALL = "Output validation error"
"""How the official SDKs report a result that breaks its schema, by which time the tool has run."""


def output_of(result: types.CallToolResult, *, writes: bool) -> Json:
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if result.is_error:
        reason = "\n".join(texts) or "the tool reported an error, and gave no reason"
        raise RuntimeError(reason) if writes and _AFTER_THE_CALL in reason else ToolError(reason)
    if (structured := result.structured_content) is not None:
        more = [text for text in _texts(result) if not _repeats(text, structured)]
        if more and structured.__class__ is dict and MCP_TEXT not in structured:
            return structured | {MCP_TEXT: "\n".join(more)}
        return structured
    if len(texts) == len(result.content):
        return "\n".join(texts)
    return [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]


def _texts(result: types.CallToolResult) -> Iterator[str]:
    for block in result.content:
        if isinstance(block, types.TextContent):
            yield block.text
        elif isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
            yield block.resource.text


def _repeats(text: str, structured: Json) -> bool:
    """Most servers send the same data twice: whole, or as the one field that wraps it, or item by item."""
    fields = [value for _, value in members(structured)]
    forms: list[Json] = [structured, *fields, *(fields[0] if len(fields) == 1 and type(fields[0]) is list else ())]
    try:
        return not text.strip() or text in forms or from_json(text) in forms
    except ValueError:
        return False
