"""Data cut down to what a prompt can hold."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from pydantic_core import from_json

from ...core.base.content import without_base64
from ...core.base.data import Json, JsonObject, to_json
from ...core.config.models import OUTPUT_CHARACTERS as PROMPT_CHARACTERS

__all__ = ["EXCERPT_CHARACTERS", "PROMPT_CHARACTERS", "excerpt", "excerpts"]

EXCERPT_CHARACTERS = 8_000
_LEAST_CHARACTERS = 64
"""Room for a few words and the mark of a cut."""
_ITEMS_MARK = re.compile(r"… \[cut: [\d,]+ items in all\]")
_MAX_DEPTH = 4


def excerpt(data: Json, limit: int = EXCERPT_CHARACTERS) -> str:
    """Text as it is, or other data as JSON, in at most `limit` characters. A cut is marked.

    A list is cut by whole items, also inside an object or in JSON that came as text.
    """
    text = _text(data)
    if len(text) <= limit:
        return text
    if limit > _LEAST_CHARACTERS and text.startswith(("[", "{")):
        with suppress(ValueError):  # text that is not JSON after all
            return _shortened(from_json(text), limit)
    return _start_of(text, limit)


def excerpts(values: Sequence[Json], total: int, *, newest: int = 0, steady: bool = False) -> list[str]:
    """Excerpts that share `total` characters: short values stay whole, and long ones split what is left.

    The last `newest` values are served first, and leave the others only a little. With `steady`, the others are cut at
    a power of two. They then read the same from one turn to the next, as a provider's cache needs.
    """
    texts = [_text(value) for value in values]
    older, last = texts[: len(texts) - newest], texts[len(texts) - newest :]
    sizes = [len(text) for text in older]
    set_aside = min(sum(sizes), max(total // 8, min(_LEAST_CHARACTERS * len(older), total // 2)))
    recent = _shared([len(text) for text in last], total - set_aside, lambda n, room: excerpt(last[n], room))
    total -= sum(map(len, recent))
    if not steady or sum(sizes) <= total:
        return _shared(sizes, total, lambda n, room: excerpt(older[n], room)) + recent
    limit = 1 << total.bit_length()
    while sum(min(size, limit) for size in sizes) > total:
        limit //= 2
    return [excerpt(text, limit) for text in older] + recent


def _text(data: Json) -> str:
    return without_base64(data if isinstance(data, str) else to_json(data))


def _shared(sizes: Sequence[int], total: int, cut: Callable[[int, int], str]) -> list[str]:
    texts = [""] * len(sizes)
    for done, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        texts[index] = cut(index, total // (len(sizes) - done))
        total -= len(texts[index])
    return texts


def _start_of(text: str, limit: int) -> str:
    mark = f"… [cut: {len(text):,} characters in all]"
    return text[: limit - len(mark)] + mark if limit >= len(mark) else "…"[:limit]


def _shortened(data: Json, limit: int, depth: int = 0) -> str:
    """JSON wherever there is room for that, so that it can be cut again in the same way."""
    text = to_json(data)
    if len(text) <= limit:
        return text
    match data:
        case str() if limit >= _LEAST_CHARACTERS:
            room = limit - 2
            while (excess := len(quoted := to_json(_start_of(data, room))) - limit) > 0:  # escapes take room too
                room -= max(1, excess // 6)
            return quoted
        case [*items] if depth < _MAX_DEPTH:
            return _first_items(items, limit, depth) or _start_of(text, limit)
        case {**fields} if depth < _MAX_DEPTH:
            return _all_fields(fields, limit, depth) or _start_of(text, limit)
        case _:
            return _start_of(text, limit)


def _first_items(items: list[Json], limit: int, depth: int) -> str | None:
    cut_before = bool(items) and isinstance(items[-1], str) and _ITEMS_MARK.fullmatch(items[-1])
    mark = to_json(items.pop() if cut_before else f"… [cut: {len(items):,} items in all]")
    room = limit - len(mark) - 2
    kept: list[str] = []
    for text in map(to_json, items):
        if len(text) >= room:
            break
        kept.append(text)
        room -= len(text) + 1
    if not kept:  # The start of one item says more than none.
        if room <= _LEAST_CHARACTERS:
            return None
        kept = [_shortened(items[0], room - 1, depth + 1)]
    return f"[{','.join([*kept, mark])}]"


def _all_fields(fields: JsonObject, limit: int, depth: int) -> str | None:
    names, values = [to_json(name) for name in fields], list(fields.values())
    room, sizes = limit - sum(len(name) + 2 for name in names) - 1, [len(to_json(value)) for value in values]
    if sum(min(size, _LEAST_CHARACTERS) for size in sizes) > room:
        return None
    texts = _shared(sizes, room, lambda n, share: _shortened(values[n], share, depth + 1))
    return "{" + ",".join(f"{name}:{text}" for name, text in zip(names, texts, strict=True)) + "}"
