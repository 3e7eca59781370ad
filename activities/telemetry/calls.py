"""Spans for calls to tools and models, by OpenTelemetry's conventions for generative AI."""

from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager
from contextvars import ContextVar

from ...core.base.budget import Usage
from ...core.base.data import Json, JsonObject, clip, to_json
from ...core.base.limits import INLINE_BYTES
from ...core.contracts.calls import ToolCall
from ..models.conversation import ChatMessage, ChatRequest
from .traces import Attributes, is_on, span, wants_content

at_step: ContextVar[str | None] = ContextVar("jalon step", default=None)

_PROVIDERS = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "google": "gcp.gemini",
    "google-cloud": "gcp.vertex_ai",
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}
"""OpenTelemetry's name for a provider, where it is not the prefix of the model's name."""


async def tool_call(call: ToolCall, args: JsonObject, result: Awaitable[Json], *, undo: bool = False) -> Json:
    at_step.set(call.step)
    if not is_on():
        return await result
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.tool,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call.key,
        "jalon.step.id": call.step,
        **({"jalon.undo": True} if undo else {}),
        **({"gen_ai.tool.call.arguments": _bounded(args)} if wants_content() else {}),
    }
    with span(f"execute_tool {call.tool}", attributes) as opened:
        data = await result
        if opened and wants_content():
            opened.set_attribute("gen_ai.tool.call.result", _bounded(data))
        return data


@contextmanager
def chat(model: str, role: str, request: ChatRequest, cap: int) -> Generator[Callable[[Usage, str, str | None], None]]:
    """Around one request. Gives the function to call with its usage, its text and why it finished."""
    attributes: dict[str, str | int] = {
        "gen_ai.operation.name": "chat",
        **model_attributes(model),
        "gen_ai.request.max_tokens": cap,
        "jalon.role": role,
    }
    if is_on() and wants_content():
        attributes["gen_ai.system_instructions"] = to_json([_text(request.system)])
        attributes["gen_ai.input.messages"] = to_json(list(map(_message, request.messages)))

    with span(f"chat {attributes['gen_ai.request.model']}", attributes, client=True) as opened:

        def record_reply(usage: Usage, text: str, finish: str | None) -> None:
            if not opened:
                return
            opened.set_attributes(usage_attributes([usage]))
            if finish:
                opened.set_attribute("gen_ai.response.finish_reasons", (finish,))
            if wants_content():
                reply = {"role": "assistant", "parts": [_text(text)], "finish_reason": finish or "stop"}
                opened.set_attribute("gen_ai.output.messages", to_json([reply]))

        yield record_reply


def model_attributes(model: str) -> dict[str, str]:
    provider, _, name = model.partition(":")
    provider = _PROVIDERS.get(provider, provider) if name else "unknown"
    return {"gen_ai.provider.name": provider, "gen_ai.request.model": name or model}


def usage_attributes(usages: list[Usage]) -> Attributes:
    details = {
        "gen_ai.usage.cache_read.input_tokens": sum(usage.cache_read_tokens for usage in usages),
        "gen_ai.usage.cache_creation.input_tokens": sum(usage.cache_write_tokens for usage in usages),
        "gen_ai.usage.reasoning.output_tokens": sum(usage.reasoning_tokens for usage in usages),
    }
    return {
        **{name: tokens for name, tokens in details.items() if tokens},
        "gen_ai.usage.input_tokens": sum(usage.input_tokens for usage in usages),
        "gen_ai.usage.output_tokens": sum(usage.output_tokens for usage in usages),
    }


def _message(message: ChatMessage) -> JsonObject:
    calls = [{"type": "tool_call", "id": call.id, "name": call.tool, "arguments": call.args} for call in message.calls]
    return {"role": "assistant" if message.role == "model" else message.role, "parts": [_text(message.text), *calls]}


def _text(text: str) -> JsonObject:
    return {"type": "text", "content": clip(text, INLINE_BYTES)}


def _bounded(data: Json) -> str:
    return clip(to_json(data), INLINE_BYTES)
