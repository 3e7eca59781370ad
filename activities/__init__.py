"""All input and output: tools, models and the store."""

from typing import TYPE_CHECKING

from ..core.base.exports import lazily

if TYPE_CHECKING:
    from .specialists.specialist import Specialist, specialist
    from .store.store import Store
    from .tools.context import ToolContext, ToolError
    from .tools.tool import Tool, tool
    from .tree.message_handlers import on_message

__all__ = ["Specialist", "Store", "Tool", "ToolContext", "ToolError", "on_message", "specialist", "tool"]
__getattr__ = lazily(
    __name__,
    {
        ".tree.message_handlers": ("on_message",),
        ".specialists.specialist": ("Specialist", "specialist"),
        ".store.store": ("Store",),
        ".tools.context": ("ToolContext", "ToolError"),
        ".tools.tool": ("Tool", "tool"),
    },
)
