"""One turn of direct mode, in which a model calls tools as it goes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ...core.base.data import Frozen, Json, JsonObject, to_json
from ...core.base.errors import JalonError
from ...core.base.tools import ToolSpec
from ...core.schemas.output_schemas import record, simplified
from .conversation import ChatMessage, ChatRequest, ChatResponse, ModelToolCall, json_in
from .excerpts import excerpt, excerpts
from .gateway import ModelClient, ModelReply, RejectedReply
from .prompt_context import (
    PromptContext,
    StepView,
    agent_section,
    data_section,
    notes_section,
    paragraphs,
    section,
    tools_section,
)

_REMINDER_CHARACTERS = 1_000


@dataclass(frozen=True)
class ProposedCall:
    """As the model wrote it: the tool may not exist, and the arguments may not fit."""

    tool: str
    args: JsonObject


@dataclass(frozen=True)
class Turn:
    transcript: Json
    calls: tuple[ProposedCall, ...]
    answer: str | None
    """Set when there are no calls."""


class Transcript(Frozen):
    version: int = 1
    messages: tuple[ChatMessage, ...]


async def take_turn(
    line: ModelClient,
    prompt_context: PromptContext,
    transcript: Json | None,
    results: Sequence[StepView],
    messages: Sequence[str],
    earlier: Sequence[RejectedReply] = (),
) -> ModelReply[Turn]:
    """`results` answer the last turn's calls, in order. `messages` are new words from people, peers or the critic."""
    past = list(Transcript.model_validate(transcript).messages) if transcript else [_opening(prompt_context, line.room)]
    for _, result in zip_longest(past[-1].calls, results[: len(past[-1].calls)]):
        past.append(ChatMessage(role="tool", text=excerpt(result.outcome) if result else "not run"))
    past += [ChatMessage(role="user", text=text) for text in messages]
    shown = _within(past, line.room)
    system = paragraphs(line.prompts.direct, agent_section(prompt_context.agent))
    if prompt_context.agent.tool_calling == "schema":
        system = paragraphs(system, line.prompts.direct_schema, tools_section(prompt_context.tools.values()))
        if past[-1].role == "tool":
            request = section("Request", excerpt(prompt_context.request, _REMINDER_CHARACTERS))
            shown.append(ChatMessage(role="user", text=paragraphs(request, line.prompts.direct_reminder)))
        reply = await line.shaped(system, list(_as_text(shown)), _turn_schema(prompt_context.tools), earlier)
        return reply.read(lambda data: _turn(past, *_read_json(data, _last_calls(past))))
    answered = await line.ask(ChatRequest(system, shown, tools=list(prompt_context.tools.values())), earlier)
    return answered.read(lambda answer: _turn(past, *_read_native(answer)))


def _opening(prompt_context: PromptContext, room: int) -> ChatMessage:
    context = paragraphs(data_section("Inputs", prompt_context.inputs, room), notes_section(prompt_context.notes))
    return ChatMessage(role="user", text=paragraphs(context, section("Request", prompt_context.request)))


def _within(past: Sequence[ChatMessage], room: int) -> list[ChatMessage]:
    texts = iter(excerpts([message.text for message in past if message.role == "tool"], room))
    return [ChatMessage(role="tool", text=next(texts)) if message.role == "tool" else message for message in past]


def _turn(past: Sequence[ChatMessage], text: str, proposed: Sequence[ProposedCall]) -> Turn:
    if not (text or proposed):
        raise JalonError("the reply has neither a tool call nor an answer")
    made = sum(len(message.calls) for message in past)
    # Nine letters and digits make an id that every provider accepts.
    calls = tuple(
        ModelToolCall(id=f"call{n:05}", tool=call.tool, args=call.args) for n, call in enumerate(proposed, made)
    )
    transcript = Transcript(messages=(*past, ChatMessage(role="model", text=text, calls=calls)))
    return Turn(transcript.model_dump(mode="json"), tuple(proposed), None if proposed else text)


def _read_native(answer: ChatResponse) -> tuple[str, list[ProposedCall]]:
    return answer.text.strip(), [_read_call({"tool": tool, "args": json_in(args)}) for tool, args in answer.calls]


def _last_calls(past: Sequence[ChatMessage]) -> list[JsonObject]:
    calls = next((message.calls for message in reversed(past) if message.role == "model"), ())
    return [{"tool": call.tool, "args": call.args} for call in calls]


def _read_json(data: Json, last_calls: list[JsonObject]) -> tuple[str, list[ProposedCall]]:
    match data:
        # A small model restates its last calls beside its answer. Running them again could repeat a write.
        case {"calls": calls, "answer": str(answer)} if calls == last_calls and answer.strip():
            return answer.strip(), []
        case {"calls": [_, *_]}:
            return "", [_read_call(call) for call in data["calls"]]
        case {"tool": _}:
            return "", [_read_call(data)]
        case {"answer": answer} if answer is not None:
            return answer.strip() if isinstance(answer, str) else to_json(answer), []
        case _:
            return "", []


def _read_call(data: Json) -> ProposedCall:
    match data:
        case {"tool": str(tool), "args": {**args}}:
            return ProposedCall(tool, args)
        case {"tool": str(tool), **others} if not others.get("args"):
            return ProposedCall(tool, {})
        case _:
            raise JalonError("a call needs a tool's name, and its arguments as a JSON object")


def _turn_schema(tools: Mapping[str, ToolSpec]) -> JsonObject:
    answer = {"answer": {"type": "string"}}
    calls = [record({"tool": {"enum": [name]}, "args": simplified(tool.parameters)}) for name, tool in tools.items()]
    return record({"calls": {"type": "array", "items": {"anyOf": calls}}}, answer) if calls else record(answer)


def _as_text(past: Sequence[ChatMessage]) -> Iterator[ChatMessage]:
    """The conversation for a model that knows nothing of tool calls."""
    unanswered: list[ModelToolCall] = []
    for message in past:
        if message.role == "model":
            unanswered = list(message.calls)
            calls = [{"tool": call.tool, "args": call.args} for call in message.calls]
            yield ChatMessage(
                role="model", text=to_json({"calls": calls} | ({} if calls else {"answer": message.text}))
            )
        elif message.role == "tool":
            yield ChatMessage(
                role="user", text=section(f"Output of {unanswered.pop(0).tool}", message.text or "(empty)")
            )
        else:
            yield message
