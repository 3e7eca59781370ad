"""What Jalon needs of another framework's tool."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from ....core.base.data import Json, JsonObject
from ..tool import Tool, ToolOptions


@dataclass(frozen=True)
class ForeignTool:
    name: str
    description: str
    schema: JsonObject
    validate: Callable[[JsonObject], object]
    """Raises if the tool would refuse the arguments. Found only within a write, that would leave it in doubt."""
    call: Callable[[JsonObject], Awaitable[Any]]
    module: str
    options: ToolOptions = field(default_factory=ToolOptions)

    def as_tool(self, options: ToolOptions) -> Tool:
        async def call(**args: Json) -> Any:
            return await self.call(args)

        def read(text: str) -> JsonObject:
            self.validate(json.loads(text))
            return json.loads(text)

        call.__module__ = self.module  # for the message about two tools with one name
        described = Tool.from_schema(self.name, self.description, self.schema, call, **self.options | options)
        return Tool(call, described.spec, read)
