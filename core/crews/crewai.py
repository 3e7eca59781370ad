"""What CrewAI writes otherwise: a crew in two files, and the names of models."""

import re

from ..base.data import Json
from ..base.paths import members
from ..documents import Document

HALVES = ("agents", "tasks")
"""The names of its two files, and the keys under which a crew file holds the same."""

_PROVIDERS = {"gemini": "google", "ollama_chat": "ollama", "vertex_ai": "google-cloud", "together_ai": "together"}
_FAMILIES = {"claude": "anthropic", "gemini": "google"}


def is_half(data: Json) -> bool:
    """Whether this is only agents, or only tasks, each under its id."""
    return type(data) is dict and all(type(part) is dict and key not in HALVES for key, part in members(data))


def joined(halves: dict[str, Document], name: str) -> Document:
    return Document(
        {key: half.data for key, half in halves.items()},
        name,
        {(key, *path): line for key, half in halves.items() for path, line in half.lines.items()},
        {(key, *path): text for key, half in halves.items() for path, text in half.spellings.items()},
        files={key: half.file for key, half in halves.items()},
    )


def model_of(llm: str) -> str:
    """`provider:model`, from `provider/model` or a bare name, which CrewAI takes for OpenAI's."""
    llm = llm.strip()
    if found := re.fullmatch(r"([\w-]+)([:/])(.+)", llm):
        return llm if found[2] == ":" else f"{_PROVIDERS.get(found[1], found[1])}:{found[3]}"
    return f"{_FAMILIES.get(llm.partition('-')[0], 'openai')}:{llm}"
