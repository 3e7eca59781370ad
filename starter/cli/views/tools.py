"""The tools that an agent is granted, and how each is treated."""

from collections.abc import Iterable

from ....core.base.data import Json, to_json
from ....core.base.paths import has
from ....core.base.tools import ToolSpec
from .plans import write_mark
from .text import Lines, dotted, line


def tools_view(tools: Iterable[ToolSpec]) -> Lines:
    for tool in tools:
        mark = write_mark(tool.has_undo) if tool.writes else (("read" if tool.read_only else "built in", "green"),)
        traits = dotted(*(trait for trait in ("idempotent", "confirm", "quick") if getattr(tool, trait)))
        yield line((tool.name, "bold cyan"), f"({_parameters(tool)})  ", *mark, traits and (f" · {traits}", "dim"))
        if summary := tool.description.strip().partition("\n\n")[0]:
            yield line((" ".join(summary.split()), "dim"), indent=2)


def _parameters(tool: ToolSpec) -> str:
    required = tool.parameters.get("required", ())
    properties: dict[str, Json] = tool.parameters.get("properties", {})
    return ", ".join(f"{name}{'' if name in required else '?'}: {_type(each)}" for name, each in properties.items())


def _type(schema: Json) -> str:
    if has(schema, "anyOf"):
        return " | ".join(dict.fromkeys(map(_type, schema["anyOf"])))
    if has(schema, "enum"):
        return " | ".join(map(to_json, schema["enum"]))
    if has(schema, "type"):
        return schema["type"] if isinstance(schema["type"], str) else " | ".join(schema["type"])
    return schema["$ref"].rpartition("/")[2] if has(schema, "$ref") else "any"
