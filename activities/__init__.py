"""All input and output: tools, models and the store."""

from typing import TYPE_CHECKING

from ..core.exports import lazily

if TYPE_CHECKING:
    from .store.store import Store
    from .tools.context import ToolContext, ToolError
    from .tools.tool import Tool, tool

__all__ = ["Store", "Tool", "ToolContext", "ToolError", "tool"]
__getattr__ = lazily(
    __name__,
    {".store.store": ("Store",), ".tools.context": ("ToolContext", "ToolError"), ".tools.tool": ("Tool", "tool")},
)
