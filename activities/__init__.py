"""All input and output: tools, models and the store."""

from typing import TYPE_CHECKING

from ..core.exports import lazily

if TYPE_CHECKING:
    from .crews.handlers import on_message
    from .panels.specialist import Specialist, specialist
    from .store.store import Store
    from .tools.context import ToolContext, ToolError
    from .tools.tool import Tool, tool

__all__ = ["Specialist", "Store", "Tool", "ToolContext", "ToolError", "on_message", "specialist", "tool"]
__getattr__ = lazily(
    __name__,
    {
        ".crews.handlers": ("on_message",),
        ".panels.specialist": ("Specialist", "specialist"),
        ".store.store": ("Store",),
        ".tools.context": ("ToolContext", "ToolError"),
        ".tools.tool": ("Tool", "tool"),
    },
)
