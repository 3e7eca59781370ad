"""For testing your own tools and plans, on a real Temporal server."""

from typing import TYPE_CHECKING

from ...core.base.exports import lazily

if TYPE_CHECKING:
    from .model import ScriptedModel
    from .policy import decide
    from .runs import play, rehearsal, tool_context

__all__ = ["ScriptedModel", "decide", "play", "rehearsal", "tool_context"]
__getattr__ = lazily(
    __name__, {".model": ("ScriptedModel",), ".policy": ("decide",), ".runs": ("play", "rehearsal", "tool_context")}
)
