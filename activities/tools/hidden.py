"""Tools that another decorator has wrapped, so that their module no longer offers them."""

import gc
from collections.abc import Collection, Iterator
from types import CellType, FunctionType, ModuleType
from typing import Any, cast

from .tool import Tool, is_tool

_DEPTH = 6


def hidden_tools(module: ModuleType, found: Collection[Tool]) -> Iterator[str]:
    """A warning for each. Taking the tool out of its wrapper would skip a check that the wrapper may make."""
    for name, value in list(vars(module).items()):
        if callable(value) and not is_tool(value):
            inside = (each for each in _wrapped(value) if each not in found)
            if any(getattr(each.function, "__name__", None) == name for each in inside):
                yield f'{module.__file__}: "{name}" is not offered as a tool: put @tool above its other decorators'


def _wrapped(wrapper: object) -> Iterator[Tool]:
    level: list[Any] = [wrapper]
    for _ in range(_DEPTH):
        level = [inner for each in level for inner in _held_by(each)][:100]
        yield from filter(is_tool, level)


def _held_by(holder: Any) -> list[Any]:
    """What it keeps in its closure or its attributes, found without running any of its code."""
    kind: Any = cast(Any, type)(holder)
    if kind is FunctionType:
        return [*(holder.__closure__ or ()), *holder.__dict__.values()]
    if issubclass(kind, type) or not (kind in (CellType, dict) or callable(holder)):
        return []
    return gc.get_referents(holder)
