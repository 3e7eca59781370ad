"""Jalon's conversation as pydantic-ai's messages, and its response in Jalon's terms."""

import json
from collections.abc import Iterator
from dataclasses import replace

from pydantic import TypeAdapter
from pydantic_ai import messages
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles import DEFAULT_THINKING_TAGS

from ...core.base.tools import wire_name
from .conversation import ChatMessage, ChatRequest, ChatResponse
from .provider_errors import without_userinfo

_RESPONSE = TypeAdapter(messages.ModelResponse)


def history_of(request: ChatRequest) -> Iterator[messages.ModelMessage]:
    said: list[messages.ModelRequestPart] = [messages.SystemPromptPart(request.system)] if request.system else []
    unanswered: list[messages.ToolCallPart] = []
    ids: set[str] = set()
    for message in request.messages:
        if message.role == "model":
            response = _as_it_came(message, ids)
            yield messages.ModelRequest(said)
            yield response
            said, unanswered = [], response.tool_calls
        elif message.role == "tool":
            call = unanswered.pop(0)
            said.append(messages.ToolReturnPart(call.tool_name, message.text, tool_call_id=call.tool_call_id))
        else:
            said.append(messages.UserPromptPart(message.text))
    yield messages.ModelRequest(said)


def _as_it_came(message: ChatMessage, ids: set[str]) -> messages.ModelResponse:
    if message.original is None:
        calls = [messages.ToolCallPart(wire_name(call.tool), call.args, tool_call_id=call.id) for call in message.calls]
        return messages.ModelResponse([messages.TextPart(message.text), *calls] if message.text else calls)
    response = _RESPONSE.validate_python(message.original)
    for part, call in zip(response.tool_calls, message.calls, strict=True):
        part.tool_name = wire_name(part.tool_name)  # The model may have made up a name that its provider refuses.
        if part.tool_call_id in ids:  # Some servers give every call the same id.
            part.tool_call_id = call.id
        ids.add(part.tool_call_id)
    return response


def read_response(model: Model, response: messages.ModelResponse, request: ChatRequest) -> ChatResponse:
    url = response.provider_url and without_userinfo(response.provider_url)
    response = replace(response, parts=_with_quoted_tags(model, response), provider_url=url)
    names, usage = {wire_name(tool.name): tool.name for tool in request.tools}, response.usage
    final = [part for part in response.parts if not _is_commentary(part)]
    return ChatResponse(
        text=replace(response, parts=final).text or response.text or "",
        calls=[(names.get(call.tool_name, call.tool_name), _written(call)) for call in response.tool_calls],
        original=_RESPONSE.dump_python(response, mode="json", exclude_none=True),
        finish_reason=response.finish_reason,
        refusal=str((response.provider_details or {}).get("refusal") or ""),
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        reasoning_tokens=usage.output_reasoning_tokens,
    )


def _is_commentary(part: messages.ModelResponsePart) -> bool:
    """What an OpenAI model says on the way to its answer."""
    return isinstance(part, messages.TextPart) and (part.provider_details or {}).get("phase") == "commentary"


def _with_quoted_tags(model: Model, response: messages.ModelResponse) -> list[messages.ModelResponsePart]:
    """The library takes thinking tags out of a text wherever they stand. Once the reply has begun, they are data."""
    if not isinstance(model, OpenAIChatModel):
        return list(response.parts)
    start, end = model.profile.get("thinking_tags", DEFAULT_THINKING_TAGS)
    parts: list[messages.ModelResponsePart] = []
    for before, part in zip([None, *response.parts], response.parts, strict=False):
        last = parts[-1] if parts else None
        if not (isinstance(last, messages.TextPart) and last.content.strip()):
            parts.append(part)
        elif isinstance(part, messages.ThinkingPart):
            parts[-1] = replace(last, content=last.content + start + part.content + end)
        elif isinstance(part, messages.TextPart):  # Two texts in a row had a tag between them that was never closed.
            tag = start if isinstance(before, messages.TextPart) else ""
            parts[-1] = replace(last, content=last.content + tag + part.content)
        else:
            parts.append(part)
    return parts


def _written(call: messages.ToolCallPart) -> str:
    """`args_as_json_str` would wrap broken JSON in an object, and so pass it off as arguments."""
    return call.args if isinstance(call.args, str) and call.args.strip() else json.dumps(call.args or {})
