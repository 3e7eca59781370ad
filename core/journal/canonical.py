"""The one spelling of JSON that is hashed."""

import json
import re

import rfc8785

from ..base.data import Json

_SORTED = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
_WHOLE_FLOAT = re.compile(r"\.0\b")
_EXTREME = re.compile(r"[:,\[]-?[0-9](?:[0-9]{15}|[0-9.]*e)")
"""These find every number that Python spells otherwise than RFC 8785 does, and some text that looks like one."""


def canonical(data: Json) -> bytes:
    """RFC 8785 or, for what it cannot express (integers past 2**53, lone surrogates), sorted and escaped JSON."""
    try:
        text = _SORTED.encode(data)  # many times faster, and mostly the same
        if _WHOLE_FLOAT.search(text):
            text = _SORTED.encode(json.loads(text, parse_float=_shortest))
        return text.encode() if text.isascii() and not _EXTREME.search(f"[{text}") else rfc8785.dumps(data)
    except ValueError:
        return json.dumps(data, sort_keys=True, separators=(",", ":")).encode()


def _shortest(spelling: str) -> float:
    return int(number) if (number := float(spelling)).is_integer() else number
