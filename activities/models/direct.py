"""One turn of direct mode, in which a model calls tools as it goes."""

import operator
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from pydantic import Field

from ...core.base.data import Frozen, Json, JsonObject, to_json
from ...core.base.errors import JalonError
from ...core.base.tools import ToolSpec
from ...core.base.values import Value
from ...core.schemas.output_schemas import record, simplified
from .conversation import ChatMessage, ChatRequest, ChatResponse, ModelToolCall, json_in
from .excerpts import excerpt, excerpts
from .gateway import ModelClient, ModelReply, RejectedReply
from .prompt_context import (
    PromptContext,
    StepView,
    agent_section,
    data_section,
    history_section,
    notes_section,
    paragraphs,
    section,
    tools_section,
)

_REMINDER_CHARACTERS = 1_000
_CALL_MARKUP = re.compile(r"<tool_call>\s*[{<]|<function=[\w.-]+>|\[TOOL_CALLS\]|<\|python_tag\|>")


@dataclass(frozen=True)
class ProposedCall:
    """As the model wrote it: the tool may not exist, and the arguments may not fit."""

    tool: str
    args: JsonObject


@dataclass(frozen=True)
class Turn:
    transcript: Json
    """What this turn adds to the conversation."""
    calls: tuple[ProposedCall, ...]
    answer: str | None
    """Set when there are no calls."""


class TranscriptPart(Frozen):
    """Each turn stores only its own messages. Release 0.1 stored them all, which reads as a part that follows none."""

    version: int = 1
    messages: tuple[ChatMessage, ...]
    follows: int = Field(default=0, exclude_if=operator.not_)
    """How many of the turns just before this one hold the rest of the conversation."""


async def load_transcript(
    turns: Sequence[Value], load_all: Callable[[Mapping[str, Value]], Awaitable[dict[str, Json]]]
) -> list[Json]:
    """The parts that make up the conversation, given what each turn stored."""
    if not turns:
        return []
    last = (await load_all({"last": turns[-1]}))["last"]
    before = turns[-1 - TranscriptPart.model_validate(last).follows : -1]
    return [*(await load_all({str(n): value for n, value in enumerate(before)})).values(), last]


async def take_turn(
    client: ModelClient,
    prompt_context: PromptContext,
    transcript: Sequence[Json] | None,
    results: Sequence[StepView],
    messages: Sequence[str],
    earlier: Sequence[RejectedReply] = (),
) -> ModelReply[Turn]:
    """`results` answer the last turn's calls, in order. `messages` are new words from people, peers or the critic."""
    stored = [message for part in transcript or () for message in TranscriptPart.model_validate(part).messages]
    past = [*stored] or [_opening(prompt_context, client.room)]
    last_calls = past[-1].calls
    for _, result in zip_longest(last_calls, results[: len(last_calls)]):
        text = excerpt(result.outcome, client.models.output_characters) if result else "not run"
        past.append(ChatMessage(role="tool", text=text))
    past += [ChatMessage(role="user", text=text) for text in messages]

    def turn(text: str, proposed: Sequence[ProposedCall], original: JsonObject | None = None) -> Turn:
        reply = _model_message(past, text, proposed, original)
        part = TranscriptPart(messages=(*past[len(stored) :], reply), follows=len(transcript or ()))
        return Turn(part.model_dump(mode="json"), tuple(proposed), None if proposed else text)

    shown = _within(past, client.room, newest=len(last_calls))
    if history := history_section(prompt_context.history):  # not in the transcript, which would outlive an erasure
        shown[0] = ChatMessage(role="user", text=paragraphs(history, shown[0].text))
    system = paragraphs(client.prompts.direct, agent_section(prompt_context.agent))
    if prompt_context.agent.tool_calling == "schema":
        system = paragraphs(system, client.prompts.direct_schema, tools_section(prompt_context.tools.values()))
        if past[-1].role == "tool":
            request = section("Request", excerpt(prompt_context.request, _REMINDER_CHARACTERS))
            shown.append(ChatMessage(role="user", text=paragraphs(request, client.prompts.direct_reminder)))
        shaped = await client.shaped(system, list(_as_text(shown)), _turn_schema(prompt_context.tools), earlier)
        return shaped.read(lambda data: turn(*_read_json(data, _last_calls(past))))
    reply = await client.ask(ChatRequest(system, shown, tools=list(prompt_context.tools.values())), earlier)
    return reply.read(lambda response: turn(*_read_native(response), response.original))


def _opening(prompt_context: PromptContext, room: int) -> ChatMessage:
    context = paragraphs(data_section("Inputs", prompt_context.inputs, room), notes_section(prompt_context.notes))
    return ChatMessage(role="user", text=paragraphs(context, section("Request", prompt_context.request)))


def _within(past: Sequence[ChatMessage], room: int, newest: int) -> list[ChatMessage]:
    outputs = [message.text for message in past if message.role == "tool"]
    texts = iter(excerpts(outputs, room, newest=newest, steady=True))
    return [ChatMessage(role="tool", text=next(texts)) if message.role == "tool" else message for message in past]


def _model_message(
    past: Sequence[ChatMessage], text: str, proposed: Sequence[ProposedCall], original: JsonObject | None
) -> ChatMessage:
    if not (text or proposed):
        raise JalonError("the reply has neither a tool call nor an answer")
    made = sum(len(message.calls) for message in past)
    # Nine letters and digits make an id that every provider accepts.
    calls = tuple(
        ModelToolCall(id=f"call{n:05}", tool=call.tool, args=call.args) for n, call in enumerate(proposed, made)
    )
    return ChatMessage(role="model", text=text, calls=calls, original=original)


def _read_native(response: ChatResponse) -> tuple[str, list[ProposedCall]]:
    if not response.calls and _is_a_call(response.text):
        raise JalonError("the reply writes a tool call as text, so nothing ran: call the tool itself, or answer")
    return response.text.strip(), [_read_call({"tool": tool, "args": json_in(args)}) for tool, args in response.calls]


def _is_a_call(text: str) -> bool:
    """A server that cannot read its model's call passes it on as text, which would end the run as its answer."""
    if _CALL_MARKUP.search(text):
        return True
    try:
        data = json_in(text)
    except JalonError:
        return False
    match data:
        case {"name": str(), **others} | [{"name": str(), **others}, *_]:
            return list(others) in (["arguments"], ["parameters"])
        case _:
            return False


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
        case {"tool": ""}:  # A step with no tool would be taken for a question to a model.
            raise JalonError('unknown tool "": a call needs the name of one of the tools')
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
