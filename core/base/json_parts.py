"""Large JSON, written and read so that other threads run meanwhile: `json` holds the interpreter for a whole call."""

import json
from collections.abc import Iterator
from itertools import islice

from .data import Json, to_json
from .limits import KB
from .work import Lengthy, briefly, weigh

LIGHT_BYTES = 256 * KB
"""Of JSON text that is read faster than a thread would be worth."""

_BATCH = 500


def encoded_parts(data: Json) -> Iterator[bytes]:
    """Joined, they are what `values.encode` gives."""
    kind = data.__class__
    if kind not in (dict, list) or is_light(data):
        yield to_json(data).encode(errors="replace")
        return
    entries: Iterator[Json] = iter(data.items() if kind is dict else data)
    separator = b""
    yield b"{" if kind is dict else b"["
    while batch := list(islice(entries, _BATCH)):
        part: Json = dict(batch) if kind is dict else batch
        if is_light(part):
            yield separator + to_json(part)[1:-1].encode(errors="replace")
        else:
            for position, entry in enumerate(batch):
                key = to_json({entry[0]: 0})[1:-2] if kind is dict else ""
                yield (b"," if position else separator) + key.encode(errors="replace")
                yield from encoded_parts(entry[1] if kind is dict else entry)
        separator = b","
    yield b"}" if kind is dict else b"]"


def decoded(text: bytes | str) -> Json:
    """With null for NaN and the infinities. The hook is Python, so each mapping is a chance to change threads."""
    return json.loads(text, object_hook=lambda mapping: mapping, parse_constant=lambda _: None)


def is_light(data: Json) -> bool:
    """Whether it is too small to be worth a thread."""
    try:
        briefly(lambda: weigh(data))
    except Lengthy:
        return False
    return True
