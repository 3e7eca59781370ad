"""A pydantic-ai tool, called with no agent around it."""

from typing import Any, cast

from pydantic_ai import ModelRetry, Tool, ToolFailed, ToolReturn

from ....core.base.data import JsonObject, to_json
from ....core.base.errors import JalonError
from ..context import ToolError
from ..functions import NO_RUN_CONTEXT
from ..tool import ToolOptions
from .foreign import ForeignTool


def from_pydantic_ai(tool: Tool[Any]) -> ForeignTool:
    function = tool.function_schema
    if tool.takes_ctx:
        raise JalonError(f'tool "{tool.name}": {NO_RUN_CONTEXT}')
    if tool.prepare or tool.args_validator:
        raise JalonError(
            f'tool "{tool.name}": its `prepare` or `args_validator` needs a RunContext, and would be skipped: '
            "remove it, and write what it checks as a rule of the policy"
        )

    def validate(args: JsonObject) -> JsonObject:
        return function.validator.validate_json(to_json(args))

    async def call(args: JsonObject) -> Any:
        try:
            result = await function.call(validate(args), cast(Any, None))
        except (ModelRetry, ToolFailed) as error:
            raise ToolError(error.message) from error
        return cast(Any, result).return_value if isinstance(result, ToolReturn) else result

    options = ToolOptions(confirm=tool.requires_approval)
    if tool.timeout:
        options["timeout"] = tool.timeout
    module = getattr(tool.function, "__module__", "")
    return ForeignTool(tool.name, tool.description or "", function.json_schema, validate, call, module, options)
