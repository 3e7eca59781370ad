"""A prompt's examples, read as earlier turns of a conversation."""

import json
import re

from ...core.base.data import Json, JsonObject
from ...core.base.errors import JalonError
from ...core.base.paths import members
from .conversation import ChatMessage

_REPLY = re.compile(r"^(\{(?!\{).*)$", re.MULTILINE)


def turns_of(examples: str) -> list[ChatMessage]:
    """A line that starts with a single brace is a reply, and the lines above it are its request."""
    *texts, rest = (text.strip() for text in _REPLY.split(examples))
    if rest or not all(texts) or not all(map(_is_json, texts[1::2])):
        raise JalonError("planner_examples: follow each request with its reply, as JSON on one line with no indent")
    return [ChatMessage(role="model" if index % 2 else "user", text=text) for index, text in enumerate(texts)]


def spread_out(turn: ChatMessage) -> ChatMessage:
    """With each step of a reply on a line. On one line, a small model loses count of its brackets and stops early."""
    if turn.role != "model":
        return turn
    reply: JsonObject = json.loads(turn.text)
    fields = {key: _spelt(value) for key, value in reply.items()}
    if type(steps := reply.get("steps")) is list and steps:
        fields["steps"] = "[\n" + ",\n".join(_spelt(step) for _, step in members(steps)) + "\n]"
    text = ", ".join(f"{_spelt(key)}: {value}" for key, value in fields.items())
    return ChatMessage(role="model", text=f"{{{text}}}")


def _spelt(data: Json) -> str:
    return json.dumps(data, ensure_ascii=False)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
