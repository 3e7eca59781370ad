"""Data cut down to what a prompt can hold."""

from collections.abc import Sequence

from ...core.base.data import Json, to_json

OUTPUT_CHARACTERS = 8_000
"""Of one tool output in a transcript."""
PROMPT_CHARACTERS = 24_000
"""Of all the tool outputs in one prompt."""


def excerpt(data: Json, limit: int = OUTPUT_CHARACTERS) -> str:
    """Text as it is, or other data as JSON, in at most `limit` characters. A cut is marked."""
    text = data if isinstance(data, str) else to_json(data)
    if len(text) <= limit:
        return text
    mark = f"… [cut: {len(text):,} characters in all]"
    return text[: limit - len(mark)] + mark if limit >= len(mark) else "…"[:limit]


def excerpts(values: Sequence[Json], total: int) -> list[str]:
    """Excerpts that share `total` characters: short values stay whole, and long ones split what is left."""
    texts = [value if isinstance(value, str) else to_json(value) for value in values]
    for done, index in enumerate(sorted(range(len(texts)), key=lambda index: len(texts[index]))):
        texts[index] = excerpt(texts[index], total // (len(texts) - done))
        total -= len(texts[index])
    return texts
