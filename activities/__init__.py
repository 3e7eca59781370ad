"""All input and output: tools, models and the store."""

from typing import TYPE_CHECKING

from ..core.exports import lazily

if TYPE_CHECKING:
    from .panels.specialist import Specialist, specialist
    from .store.store import Store
    from .tools.context import ToolContext, ToolError
    from .tools.tool import Tool, tool

__all__ = ["Specialist", "Store", "Tool", "ToolContext", "ToolError", "specialist", "tool"]
__getattr__ = lazily(
    __name__,
    {
        ".panels.specialist": ("Specialist", "specialist"),
        ".store.store": ("Store",),
        ".tools.context": ("ToolContext", "ToolError"),
        ".tools.tool": ("Tool", "tool"),
    },
)
