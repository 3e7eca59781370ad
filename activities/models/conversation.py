"""What is said to a model and by it, in Jalon's own terms."""

import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import Field

from ...core.base.budget import Usage
from ...core.base.data import Frozen, Json, JsonObject, to_json
from ...core.base.errors import Invalid, JalonError
from ...core.base.tools import ToolSpec
from ...core.runs.exchanges import ModelExchange

T = TypeVar("T")
U = TypeVar("U")

_FENCED = re.compile(r"```\w*(.*)```", re.DOTALL)
# Real tokens are longer than these pieces, except in random strings and rare scripts.
_PIECE = re.compile(rb" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}| ?[!-/:-@\[-`{-~]{1,2}| {1,4}|[\x80-\xff]{1,2}|.", re.DOTALL)


class ModelToolCall(Frozen):
    id: str
    tool: str
    args: JsonObject


class ChatMessage(Frozen):
    """One entry of a conversation. Transcripts are stored in this form, so a new field needs a default."""

    role: Literal["user", "model", "tool"]
    text: str = ""
    calls: tuple[ModelToolCall, ...] = ()
    """What a `model` message asks for. The `tool` messages after it answer these, in order."""
    original: JsonObject | None = Field(default=None, exclude_if=lambda original: original is None)
    """A `model` message as pydantic-ai gave it. Its reasoning and signatures must go back as they came."""

    @property
    def reasoning_tokens(self) -> int:
        """As the provider counted them or, if it did not, by the text of the reasoning."""
        if self.original is None:
            return 0
        thoughts = (part["content"] for part in self.original["parts"] if part["part_kind"] == "thinking")
        return self.original["usage"].get("output_reasoning_tokens") or sum(map(tokens_in, thoughts))


@dataclass(frozen=True)
class ChatRequest:
    """One request to a model."""

    system: str
    messages: Sequence[ChatMessage]
    schema: JsonObject | None = None
    tools: Sequence[ToolSpec] = ()

    def tokens(self) -> int:
        """A cautious estimate of what the provider will count as input."""
        parts = [self.system, to_json(self.schema or "")]
        parts += [message.text + to_json([[c.tool, c.args] for c in message.calls]) for message in self.messages]
        parts += [to_json([tool.name, tool.description, tool.described_parameters]) for tool in self.tools]
        framing = 8 * len(parts) + (400 if self.tools else 32)
        # Reasoning that goes back is input again, though it may travel encrypted.
        reasoning = sum(message.reasoning_tokens for message in self.messages)
        return framing + reasoning + sum(map(tokens_in, parts))


def tokens_in(text: str) -> int:
    return len(_PIECE.findall(text.encode(errors="replace")))


@dataclass(frozen=True)
class ChatResponse:
    """A model's response, unread."""

    text: str
    calls: Sequence[tuple[str, str]]
    """Each tool's name, and its arguments as the model wrote them."""
    original: JsonObject
    finish_reason: str | None
    refusal: str
    """The model's words, if it declined."""
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int


@dataclass
class ReplySoFar:
    """Given with a request, it has the reply streamed, and reads the text that has arrived."""

    text: Callable[[], str] = str


@dataclass
class LatestRequest:
    """What a client sent last, and the whole of the reply once there is one."""

    request: ChatRequest | None = None
    reply: str | None = None

    def exchange(self) -> ModelExchange | None:
        if (request := self.request) is None:
            return None
        tools = (
            {"name": t.name, "description": t.description, "parameters": t.described_parameters} for t in request.tools
        )
        messages = (each.model_dump(exclude={"original"}, exclude_defaults=True) for each in request.messages)
        return ModelExchange(
            system=request.system, messages=(*messages,), tools=(*tools,), reply_schema=request.schema, reply=self.reply
        )


@dataclass(frozen=True)
class RejectedReply:
    """An earlier reply, and what was wrong with it."""

    text: str
    faults: Sequence[str]


@dataclass(frozen=True)
class ModelReply(Generic[T]):
    """What came of one model request. It is usable when it has no faults: a JSON value may itself be null."""

    value: T | None
    text: str
    faults: tuple[str, ...]
    usage: Usage
    refused: bool = False
    """The provider or the model declined, so there is nothing to repair."""

    def read(self, reader: Callable[[Json], U]) -> "ModelReply[U]":
        """This reply, read one stage further. What the reader refuses becomes the faults."""
        if self.faults:
            return ModelReply(None, self.text, self.faults, self.usage, self.refused)
        try:
            return ModelReply(reader(self.value), self.text, (), self.usage)
        except JalonError as error:
            faults = error.problems if isinstance(error, Invalid) else [error]
            return ModelReply(None, self.text, tuple(map(str, faults)), self.usage)


def json_in(text: str) -> Json:
    """The JSON of a reply, bare or in a code fence."""
    text = text.strip()
    if not text.startswith(("{", "[", '"')) and (fenced := _FENCED.search(text)):
        text = fenced[1]
    try:
        data = json.loads(text, strict=False, parse_float=_finite, parse_constant=_finite)
        to_json(data).encode()  # An escape may spell half of a surrogate pair, which no payload can carry.
    except (ValueError, RecursionError) as error:
        raise JalonError(f"the reply is not JSON: {error}") from None
    return data


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(f"{number} is not a finite number")
    return value
