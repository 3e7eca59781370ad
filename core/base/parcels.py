"""Parcels: whatever is too large for a payload travels through the store, in pages that each fit one."""

import math
from itertools import pairwise

from pydantic import ValidationError

from .data import Frozen
from .limits import PAYLOAD_BYTES
from .values import Value

_START = b'{"parcel_pages":'


class Parcel(Frozen):
    """It stands in for JSON, whose text is that of its pages joined."""

    parcel_pages: tuple[Value, ...]


class Page(Frozen):
    text: str


def parcel_in(data: bytes) -> Parcel | None:
    """None for a payload that is its own data."""
    try:
        return Parcel.model_validate_json(data) if data.startswith(_START) else None
    except ValidationError:
        return None


def pages_of(data: bytes) -> list[str]:
    """They are even, since the store never prunes a small value."""
    count = math.ceil(len(data) / PAYLOAD_BYTES)
    cuts = [_character_start(data, len(data) * page // count) for page in range(count)]
    return [data[start:stop].decode() for start, stop in pairwise([*cuts, len(data)])]


def _character_start(data: bytes, position: int) -> int:
    while data[position] & 0xC0 == 0x80:
        position -= 1
    return position
