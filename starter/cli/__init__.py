"""The `jalon` command.

Every module in `_GROUPS` is imported to print the help. They import only typer and `commands` and `options` at their
top, and all else inside the command that needs it.
"""

import atexit
import gc
import io
import sys
from typing import Annotated, cast

import typer

from .commands import (
    approvers,
    audit,
    chat,
    crews,
    decisions,
    erase,
    inbox,
    mcp,
    project,
    runs,
    services,
    specialists,
    store,
)
from .commands.registration import group

_GROUPS = (runs, chat, crews, decisions, approvers, specialists, project, services, inbox, mcp, audit, store, erase)

app = group("Lets LLM agents act on real systems safely.")
for _module in _GROUPS:
    app.add_typer(_module.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jalon {version('jalon')}")
        raise typer.Exit


@app.callback(epilog="New here? `jalon init shop` writes a small project to try.")
def _(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None: ...


def main() -> None:
    # Imports make a great many objects and drop few. The collector would walk them often, and once more at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # for a locale that lacks a character
    app(prog_name="jalon")
