"""Where text goes: results to stdout, all else to stderr."""

import codecs
import json
import os
import re
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout

from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.text import Text

from ...core.base.errors import Invalid
from .views.text import GUTTER, Part, json_text, line

stdout = Console(soft_wrap=True)
stderr = Console(soft_wrap=True, stderr=True)

_MARGIN = re.compile(f" *(?:{GUTTER})?")


def show(lines: Iterable[Text]) -> None:
    """Prints a result."""
    _write(stdout, lines)


def tell(lines: Iterable[Text]) -> None:
    """Prints what is not a result."""
    _write(stderr, lines)


def say(*parts: Part) -> None:
    tell([line(*parts)])


def show_json(data: object, *, indent: int | None = 2) -> None:
    """Escaped where the locale is not UTF-8, which is the only encoding that JSON has."""
    plain, is_utf8 = to_jsonable_python(data), codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"
    print(json_text(plain, indent) if is_utf8 else json.dumps(plain, indent=indent))


def show_either(as_json: bool, data: object, lines: Iterable[Text]) -> None:
    if as_json:
        show_json(data)
    else:
        show(lines)


def complain(error: Exception, *, as_json: bool = False) -> None:
    problems = error.problems if isinstance(error, Invalid) else ()
    for message in problems or [error]:
        first, *rest = str(message).split("\n")
        tell([line(("error: ", "bold red"), first), *(line(more, indent=2) for more in rest)])
    if as_json:
        show_json({"error": str(error), "problems": problems})


@contextmanager
def stdout_reserved() -> Generator[None]:
    """Sends to stderr what the user's code and its child processes print, so that stdout holds only the result."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def _write(console: Console, lines: Iterable[Text]) -> None:
    if not console.is_terminal:
        console.file.writelines(f"{text.plain.rstrip(' ')}\n" for text in lines)
        console.file.flush()
    elif rows := [row for text in lines for row in _wrapped(console, text)]:
        console.print(Text("\n").join(rows))


def _wrapped(console: Console, text: Text) -> Iterator[Text]:
    """A long line goes on under itself. Left to the terminal, its rest could start at the edge and pass for a step."""
    if text.overflow == "ellipsis":
        text.truncate(console.width)
    if text.no_wrap or text.cell_len <= console.width:
        yield text
        return
    margin = text[: found.end() if (found := _MARGIN.match(text.plain)) else 0]
    hanging = margin if margin.plain.endswith(GUTTER) else margin + Text("  ↳ ", "dim")
    rows = text[len(margin) :].wrap(console, max(console.width - len(hanging), 10), overflow="fold")
    for number, row in enumerate(rows):
        yield (hanging if number else margin) + row
