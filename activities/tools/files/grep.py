"""The search behind `file_grep`, run as a script with the standard library alone.

`re` holds the interpreter's lock, so in a thread one slow pattern would freeze a whole worker. A process can be killed.
"""

import json
import re
import signal
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

_LINE_LENGTH = 500


def matches(pattern: re.Pattern[str], files: list[str]) -> Iterator[tuple[str, int, str]]:
    for file in files:
        try:
            with Path(file).open(encoding="utf-8-sig") as lines:
                for number, line in enumerate(lines, 1):
                    if "\0" in line:
                        break
                    if pattern.search(text := line.removesuffix("\n")):
                        yield file, number, text if len(text) <= _LINE_LENGTH else f"{text[:_LINE_LENGTH]}…"
        except (OSError, UnicodeError):
            continue


if __name__ == "__main__":
    search = json.load(sys.stdin)
    signal.alarm(search["seconds"])  # ends this process even if the worker has died
    json.dump(list(islice(matches(re.compile(search["pattern"]), search["files"]), search["limit"])), sys.stdout)
