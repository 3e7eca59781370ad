"""Places inside JSON data, and the words that messages use for them and for what they hold."""

from collections.abc import Iterable
from itertools import islice
from typing import TypeAlias, cast

from .data import Json, JsonObject, to_json

Path: TypeAlias = tuple[str | int, ...]

_SHOWN_CHARACTERS = 80
_SHOWN_NAMES = 30


def members(value: Json) -> Iterable[tuple[str | int, Json]]:
    """The entries of a mapping or the items of a list. A scalar has none."""
    if isinstance(value, dict):
        return cast(JsonObject, value).items()
    return enumerate(cast("list[Json]", value)) if isinstance(value, (list, tuple)) else ()


def has(value: Json, key: str | int) -> bool:
    if isinstance(key, str):
        return isinstance(value, dict) and key in value
    return isinstance(value, list) and -(size := len(cast("list[Json]", value))) <= key < size


def value_at(data: Json, path: Path) -> Json:
    for key in path:
        data = data[key]
    return data


def dotted(path: Iterable[str | int]) -> str:
    """`orders[0].id`"""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{shortened(key)}" for key in path).removeprefix(".")


def shortened(text: str, length: int = _SHOWN_CHARACTERS) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def described(value: Json) -> str:
    """A few words for a value of any size."""
    if type(value) in (dict, list, tuple):
        return "a mapping" if type(value) is dict else "a list"
    if isinstance(value, str):
        return to_json(shortened(value))
    return shortened(to_json(value) if value is None or isinstance(value, bool) else str(value))


def listed(names: Iterable[str]) -> str:
    shown = [shortened(name) for name in islice(names, _SHOWN_NAMES + 1)]
    return ", ".join(shown[:_SHOWN_NAMES] + ["…"] * (len(shown) > _SHOWN_NAMES)) or "none"
