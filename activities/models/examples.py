"""A prompt's examples, read as earlier turns of a conversation."""

import json
import re

from ...core.base.errors import JalonError
from .conversation import ChatMessage

_REPLY = re.compile(r"^(\{(?!\{).*)$", re.MULTILINE)


def turns_of(examples: str) -> list[ChatMessage]:
    """A line that starts with a single brace is a reply, and the lines above it are its request."""
    *texts, rest = (text.strip() for text in _REPLY.split(examples))
    if rest or not all(texts) or not all(map(_is_json, texts[1::2])):
        raise JalonError("planner_examples: follow each request with its reply, as JSON on one line with no indent")
    return [ChatMessage(role="model" if index % 2 else "user", text=text) for index, text in enumerate(texts)]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
