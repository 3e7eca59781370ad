"""What the YAML and JSON readers both produce: values that remember their line and their spelling."""

import math
import re
from dataclasses import dataclass

from ..base.data import Json
from ..base.limits import MAX_NESTING

TOO_DEEP = f"lists and mappings are nested more than {MAX_NESTING} deep: flatten the data"
ODD_SPACE = "YAML does not read a no-break space as a space: retype this line's spaces"

_WORDS: dict[str, Json] = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?[0-9]+")
_RADIX = re.compile(r"0o[0-7]{1,100}|0x[0-9a-fA-F]{1,100}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_MAX_DIGITS = 400
_ODD = "[\xa0\u2000-\u200b\u202f\u3000]"
_MISPLACED = re.compile(rf"[ -]*+(?:[\w\"'-]++:|[{{\[][^\"'#]*[:,])?{_ODD}")


class Unreadable(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass(slots=True)
class DocumentNode:
    value: "Json | list[DocumentNode] | dict[str, DocumentNode]"
    line: int
    spelling: str | None = None
    """Of a scalar that was typed without quotes."""


def odd_spaces(text: str) -> list[int]:
    """The lines with a space from a web page or a word processor in their indentation, or after a key or a dash."""
    lines = () if text.isascii() else text.split("\n")
    return [number for number, line in enumerate(lines, 1) if _MISPLACED.match(line)]


def plain(spelling: str, line: int) -> DocumentNode:
    """An unquoted scalar, read by YAML 1.2's core schema. What JSON cannot hold (dates, `.inf`) stays text."""
    if spelling in _WORDS:
        return DocumentNode(_WORDS[spelling], line, spelling)
    number = int(spelling, 0) if _RADIX.fullmatch(spelling) else number_in(spelling)
    return DocumentNode(spelling if number is None else number, line, spelling)


def number_in(text: str) -> int | float | None:
    """The number that a text spells in decimal, if JSON can hold it."""
    if len(text) > _MAX_DIGITS or not _FLOAT.fullmatch(text):
        return None
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if math.isfinite(float(text)) else None


def quoted(text: str, line: int) -> DocumentNode:
    """Text, with the escaped halves of a surrogate pair joined: half a pair could not be stored or sent."""
    try:
        return DocumentNode(text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16"), line)
    except UnicodeDecodeError:
        raise Unreadable("a \\u escape gives half of a character: write the character itself", line) from None


def add_entry(mapping: dict[str, DocumentNode], key: str, line: int, node: DocumentNode) -> None:
    """An entry stands on its key's line, wherever its value starts."""
    if key in mapping:
        raise Unreadable(f'duplicate key "{key}" (first on line {mapping[key].line}): keep one of them', line)
    mapping[key] = DocumentNode(node.value, line, node.spelling)
