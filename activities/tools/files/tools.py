"""The built-in tools that read and write a workspace's text files."""

import json
import re
import signal
import subprocess
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....core.base.data import digest_of
from ....core.base.limits import MAX_ITEMS
from ..tool import Tool, ToolContext, ToolError, tool
from . import grep
from .changes import Change
from .records import records_folder
from .workspace import Workspace

GREP_SECONDS = 30


@dataclass
class Match:
    path: str
    line: int
    text: str


@dataclass
class Written:
    path: str


def file_tools(workspace: Path, home: Path, private: Sequence[Path] = ()) -> list[Tool]:
    """The five file tools. They reach nothing outside `workspace`, nor `home` or `private` inside it."""
    confined = Workspace(workspace, [home, *private])
    return [*_reads(confined), *_writes(confined, records_folder(home))]


def _reads(workspace: Workspace) -> list[Tool]:
    @tool(read_only=True)
    def file_read(path: str) -> str:
        """Read a text file of the workspace."""
        with _refusing(path):
            return _text(path, workspace.content(workspace.locate(path))).replace("\r\n", "\n")

    @tool(read_only=True)
    def file_list(path: str = ".") -> list[str]:
        """List the paths in a folder of the workspace. A folder's path ends with a slash."""
        with _refusing(path):
            return [workspace.name(entry) + "/" * entry.is_dir() for entry in workspace.entries(workspace.locate(path))]

    @tool(read_only=True)
    def file_grep(pattern: str, path: str = ".") -> list[Match]:
        """Find the lines that match a regular expression, in a file or under a folder of the workspace."""
        with _refusing(path):
            (place := workspace.locate(path)).stat()
            found = _search(pattern, [str(file) for file in workspace.files(place)])
        return [Match(workspace.name(Path(file)), line, text) for file, line, text in found]

    return [file_read, file_list, file_grep]


def _writes(workspace: Workspace, records: Path) -> list[Tool]:
    def change(ctx: ToolContext, path: str) -> Change:
        return Change(workspace, records, digest_of(ctx.idempotency_key, path), ctx.run_id)

    def write(ctx: ToolContext, path: str, rewrite: Callable[[bytes | None], bytes]) -> Written:
        with _refusing(path):
            change(ctx, path).make(path, rewrite)
        return Written(path)

    @tool
    def file_write(ctx: ToolContext, path: str, content: str) -> Written:
        """Create a text file in the workspace, or replace all of its content."""
        return write(ctx, path, lambda before: _encode(_with_endings(content, before), before))

    @tool
    def file_edit(ctx: ToolContext, path: str, old: str, new: str) -> Written:
        """Replace the text `old`, which must occur exactly once in a file of the workspace, with `new`."""
        return write(ctx, path, lambda before: _edit(path, before, old, new))

    def check(ctx: ToolContext, path: str) -> Written | None:
        return Written(path) if change(ctx, path).happened() else None

    def undo(ctx: ToolContext, path: str) -> None:
        with _refusing(path):
            change(ctx, path).undo()

    def preview_write(path: str, content: str) -> str:
        place = workspace.locate(path)
        verb = "Replace all of" if place.exists() else "Create"
        return f"{verb} {workspace.name(place)} with {len(content):,} characters"

    def preview_edit(path: str, old: str, new: str) -> str:
        return f"Replace {len(old):,} characters of {workspace.name(workspace.locate(path))} with {len(new):,}"

    for each, preview in ((file_write, preview_write), (file_edit, preview_edit)):
        each.check(check)
        each.undo(undo)
        each.preview(preview)
    return [file_write, file_edit]


@contextmanager
def _refusing(path: str) -> Generator[None]:
    """A change's last act is an atomic rename, so any of these errors means that it did not happen."""
    try:
        yield
    except OSError as error:
        raise ToolError(f'"{path[:200]}": {error.strerror or error}') from error
    except UnicodeError as error:
        raise ToolError(f'"{path}" is not UTF-8 text') from error


def _text(path: str, content: bytes | None) -> str:
    if content is None:
        raise ToolError(f'there is no file "{path}" in the workspace')
    return content.decode("utf-8-sig")


def _with_endings(text: str, file: bytes | None) -> str:
    """`text`, with the line ending that most of `file` has."""
    if not file or b"\n" not in file:
        return text
    return re.sub(r"\r?\n", "\r\n" if 2 * file.count(b"\r\n") > file.count(b"\n") else "\n", text)


def _encode(text: str, file: bytes | None) -> bytes:
    return text.removeprefix("\ufeff").encode("utf-8-sig") if file and file.startswith(BOM_UTF8) else text.encode()


def _edit(path: str, file: bytes | None, old: str, new: str) -> bytes:
    text = _text(path, file)
    if not old:
        raise ToolError("`old` is empty: give the text to replace, or use file_write")
    pattern = re.compile(r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, re.split(r"\r?\n", old))))
    if not (found := pattern.search(text)):
        raise ToolError(f'"{path}" does not hold the text to replace; read it again and copy the text exactly')
    if pattern.search(text, found.start() + 1):
        raise ToolError(f'"{path}" holds the text to replace more than once; include more of what surrounds it')
    return _encode(text[: found.start()] + _with_endings(new, file) + text[found.end() :], file)


def _search(pattern: str, files: list[str]) -> list[Any]:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ToolError(f"the pattern is not a regular expression ({error}); escape signs with a backslash") from error
    search = json.dumps({"pattern": pattern, "files": files, "limit": MAX_ITEMS + 1, "seconds": GREP_SECONDS})
    done = subprocess.run([sys.executable, "-I", "-S", grep.__file__], input=search, capture_output=True, text=True)
    if done.returncode == -signal.SIGALRM:
        raise ToolError(f"the search took over {GREP_SECONDS} s; simplify the pattern or narrow the path")
    done.check_returncode()
    if len(found := json.loads(done.stdout)) > MAX_ITEMS:
        raise ToolError(f"over {MAX_ITEMS:,} lines match; narrow the pattern or the path")
    return found
