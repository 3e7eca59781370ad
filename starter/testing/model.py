"""A model that says what a test tells it to."""

import re
from collections.abc import AsyncIterator
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel

from ...core.base.data import JsonObject, to_json


class ScriptedModel(FunctionModel):
    """Gives its replies in turn: a text, data to send as JSON, an error to raise, or a function of the prompt."""

    def __init__(self, *replies: Any, **options: Any) -> None:
        super().__init__(self._reply, **options)
        self.stream_function = self._pieces
        self.replies = list(replies)
        self.prompts: list[str] = []
        """All the text of each request so far."""

    @staticmethod
    def calling(*calls: tuple[str, JsonObject]) -> ModelResponse:
        """A reply in direct mode that calls these tools with these arguments."""
        return ModelResponse([ToolCallPart(tool, args) for tool, args in calls])

    async def _pieces(self, messages: list[ModelMessage], info: AgentInfo) -> AsyncIterator[str | DeltaToolCalls]:
        response = await self._reply(messages, info)
        for word in re.split(r"(?<= )", response.text or ""):
            yield word
        for number, call in enumerate(response.tool_calls):
            yield {number: DeltaToolCall(call.tool_name, call.args_as_json_str())}

    async def _reply(self, messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        parts = (part for message in messages for part in message.parts)
        self.prompts.append("\n".join(str(getattr(part, "content", "")) for part in parts))
        assert self.replies, f"the scripted model has no reply left for request {len(self.prompts)}"
        reply = self.replies.pop(0)
        reply = reply(self.prompts[-1]) if callable(reply) else reply
        match reply:
            case Exception():
                raise reply
            case ModelResponse():
                return reply
            case _:
                return ModelResponse([TextPart(reply if isinstance(reply, str) else to_json(reply))])
