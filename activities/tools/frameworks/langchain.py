"""A LangChain tool, called with no graph around it."""

from typing import Any

from langchain_core.tools import BaseTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel

from ....core.base.data import JsonObject
from ....core.base.errors import JalonError
from ..context import ToolError
from .foreign import ForeignTool


def from_langchain(tool: BaseTool) -> ForeignTool:
    schema: JsonObject = convert_to_openai_function(tool).get("parameters", {})
    model = tool.args_schema if isinstance(tool.args_schema, type) and issubclass(tool.args_schema, BaseModel) else None
    if model and (injected := _fields(model) - _fields(tool.tool_call_schema)):
        raise JalonError(
            f'tool "{tool.name}": only a graph can inject "{min(injected)}", and a worker has none: '
            "write it with Jalon's @tool, whose `ctx` has `deps` and `context`"
        )
    # Otherwise an error would come back as a result, and be recorded as a write that was made.
    raising = tool.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})

    async def call(args: JsonObject) -> Any:
        try:
            return await raising.ainvoke(args)
        except ToolException as error:
            raise ToolError(str(error)) from error

    module = (getattr(tool, "func", None) or getattr(tool, "coroutine", None) or type(tool)).__module__
    return ForeignTool(tool.name, tool.description, schema, model.model_validate if model else dict, call, module)


def _fields(model: Any) -> set[str]:
    return set(model.model_fields)
