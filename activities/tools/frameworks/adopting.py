"""Telling another framework's tools from other objects, and making Jalon's own of them."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from ....core.base.errors import JalonError, did_you_mean
from ....core.config.configuration import ToolSettings
from ..tool import Tool, ToolOptions
from .foreign import ForeignTool


def is_foreign_tool(value: object) -> bool:
    return _is_a(value, "pydantic_ai.tools", "Tool") or _is_a(value, "langchain_core.tools.base", "BaseTool")


def adopted(values: Iterable[Any], settings: Mapping[str, ToolSettings]) -> list[Tool]:
    """What is nobody's tool is left as it is, for the toolbox to refuse."""
    tools: list[Tool] = []
    names: list[str] = []
    for value in {id(each): each for given in values for each in _members(given)}.values():
        if (foreign := _read(value)) is None:
            tools.append(value)
            continue
        names.append(foreign.name)
        given = settings.get(foreign.name, ToolSettings()).model_dump(exclude_none=True)
        tools.append(foreign.as_tool(cast(ToolOptions, given)))
    for name in settings.keys() - names:
        advice = did_you_mean(name, names) or ": give a tool of your own its options in @tool(…)"
        raise JalonError(f'tool_options: "{name}" is no pydantic-ai or LangChain tool of this worker{advice}')
    return tools


def _members(value: Any) -> Iterator[Any]:
    """The tools of an agent, a toolset or a list, or else the value itself."""
    if _is_a(value, "pydantic_ai.agent", "AbstractAgent"):
        yield from _members(list(value.toolsets))
    elif _is_a(value, "pydantic_ai.toolsets", "FunctionToolset"):
        yield from value.tools.values()
    elif _is_a(value, "pydantic_ai.toolsets", "AbstractToolset"):
        raise JalonError(
            f"only an agent's run can list the tools of {value.label}: name its FunctionToolsets under `tools`, "
            "and its MCP servers under `mcp`"
        )
    elif type(value) in (list, tuple):
        for each in value:
            yield from _members(each)
    else:
        yield value


def _read(value: Any) -> ForeignTool | None:
    if _is_a(value, "pydantic_ai.tools", "Tool"):
        from .pydantic_ai import from_pydantic_ai

        return from_pydantic_ai(value)
    if is_foreign_tool(value):
        from .langchain import from_langchain

        return from_langchain(value)
    return None


def _is_a(value: object, module: str, name: str) -> bool:
    """Without importing the framework: nothing can be of its classes until something else has."""
    return module in sys.modules and issubclass(type(value), getattr(sys.modules[module], name))
