"""Telling an outside agent which tools it may call."""

from ..base.data import Authored, Frozen
from ..base.tools import ToolSpec
from .activities import ActivitySpec

TOOLS = "jalon.Tools"


class ToolsRequest(Authored):
    agent: str | None = None


class GrantedTools(Frozen):
    agent: str
    tools: tuple[ToolSpec, ...]


LIST_TOOLS = ActivitySpec("jalon.list_tools", ToolsRequest, GrantedTools, attempts=3)
