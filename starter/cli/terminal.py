"""A person's keyboard and editor, used without blocking the event loop that a hosted worker shares."""

import asyncio
import os
import shlex
import sys
import tempfile
import termios
from pathlib import Path

from rich.text import Text

from ...core.base.errors import JalonError
from ...worker.configuration import read_text
from .output import stderr


def someone_is_there() -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    try:
        # A background job that read its terminal would be stopped, and its worker with it.
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # the terminal is not the one that controls this process, so there are no jobs
        return True


async def read_line(prompt: Text) -> str:
    """Raises `EOFError` on Ctrl-D. Cancelling it leaves no thread waiting for a key."""
    loop, keyboard, ready = asyncio.get_running_loop(), sys.stdin.fileno(), asyncio.Event()
    termios.tcflush(keyboard, termios.TCIFLUSH)  # what was typed before the question does not answer it
    stderr.print(prompt, end="")
    loop.add_reader(keyboard, ready.set)
    typed = b""
    try:
        await ready.wait()
        typed = os.read(keyboard, 65_536)
    finally:
        loop.remove_reader(keyboard)
        if not typed.endswith(b"\n"):
            stderr.print()
    if not typed:
        raise EOFError
    return typed.decode(errors="replace").strip()


async def edited(text: str, name: str) -> str:
    """The text after the person's editor has had it, as a file of that name."""
    if not (editor := os.environ.get("VISUAL") or os.environ.get("EDITOR") or (someone_is_there() and "vi")):
        raise JalonError("there is no terminal to open an editor in: give the new plan with --plan FILE")
    with tempfile.TemporaryDirectory(prefix="jalon-") as folder:
        file = Path(folder, name)
        file.write_text(text, encoding="utf-8")
        try:
            process = await asyncio.create_subprocess_exec(*shlex.split(editor), file, stdout=sys.stderr)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise JalonError(f'cannot start the editor "{editor}" ({cause}): set EDITOR to one that you have') from None
        try:
            status = await process.wait()
        except asyncio.CancelledError:
            process.terminate()
            await process.wait()
            raise
        if status:
            raise JalonError(f'the editor "{editor}" exited with status {status}, so the plan is unchanged')
        return read_text(file)
