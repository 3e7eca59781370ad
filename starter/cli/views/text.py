"""What views are made of. All text from outside passes through here, so that it stays text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from rich.cells import cell_len
from rich.text import Text

from ....core.base.data import Json
from ....core.base.paths import members, shortened
from ....core.reports.temporal_ui import visible
from ...phrases import counted as counted
from ...phrases import duration as duration
from ...phrases import relative as relative

Part: TypeAlias = str | tuple[str, str] | Text | None
"""Text, or text and its style. It is never read as markup."""
Lines: TypeAlias = Iterator[Text]

BLANK = Text()
GUTTER = "│ "

_NOT_ASCII = re.compile(r"[^\n -~]")
_NOT_TYPOGRAPHY = re.compile(r"[^\n\t\xa0\u202f\u3000\u200c\u200d]+")
_WIDEST_COLUMN = 40


def line(*parts: Part, indent: int = 0) -> Text:
    """One line. A control or invisible character in it, a line break included, is spelt out."""
    text = Text(" " * indent)
    for part in filter(None, parts):
        if isinstance(part, Text):
            text.append_text(part)
        else:
            words, style = (part, None) if isinstance(part, str) else part
            text.append(visible(words), style)
    return text


def prose(text: str) -> str:
    """Text to be read as it was written: it keeps its lines, and the spaces and joiners that languages need."""
    return _NOT_TYPOGRAPHY.sub(lambda found: visible(found[0]), text.replace("\r\n", "\n"))


def quotation(text: str, indent: int = 2, style: str = "") -> Lines:
    """Behind a gutter, so that none of its lines can pass for one of Jalon's."""
    for row in prose(text).expandtabs(4).split("\n"):
        yield line((GUTTER, "dim"), Text(row, style), indent=indent)


def json_text(data: Json, indent: int | None = None) -> str:
    """JSON that is safe to print, and reads back as the same data."""
    text = json.dumps(data, ensure_ascii=False, indent=indent)
    return _NOT_ASCII.sub(lambda found: found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1], text)


def readable(data: Json) -> str:
    """Text as text, other data as JSON."""
    return prose(data) if isinstance(data, str) else json_text(data, 2)


def glimpse(data: Json, length: int = 100) -> str:
    return shortened(json_text(data), length)


def fields(data: Json, indent: int) -> Lines:
    """A mapping, whole, with a line for each key."""
    for name, value in members(data):
        label = (f"{name}: ", "dim")
        if isinstance(value, str) and "\n" in value:
            yield line(label, indent=indent)
            yield from (line((GUTTER, "dim"), row, indent=indent + 2) for row in value.split("\n"))
        else:
            yield line(label, json_text(value), indent=indent)


def dotted(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


def padded(text: str, width: int) -> str:
    return visible(text) + " " * (width - cell_len(visible(text)))


def widest(texts: Iterable[str]) -> int:
    """The width of a column. A rare long cell sticks out rather than push all the others away."""
    return min(max((cell_len(visible(text)) for text in texts), default=0), _WIDEST_COLUMN)


def table(headings: Sequence[str], rows: Iterable[Sequence[Part]]) -> Lines:
    cells = [[line((heading.upper(), "dim")) for heading in headings], *([line(cell) for cell in row] for row in rows)]
    widths = [widest(row[column].plain for row in cells) for column in range(len(headings))]
    for row in cells:
        text = Text()
        for cell, width in zip(row, widths, strict=True):
            text.append_text(cell).append(" " * max(width - cell.cell_len, 0) + "  ")
        text.rstrip()
        yield text


def command(text: str, indent: int = 2) -> Text:
    """Something to copy, which is therefore never broken into lines."""
    shown = line((text, "cyan"), indent=indent)
    shown.no_wrap = True
    return shown


def cuttable(text: Text) -> Text:
    """A line whose end may be left out in a narrow terminal. Never one that a decision rests on."""
    text.overflow = "ellipsis"
    return text


def size(count: int) -> str:
    if count < 1024:
        return counted(count, "byte")
    return f"{count / 1024:.1f} KB" if count < 1024**2 else f"{count / 1024**2:,.1f} MB"
