"""How a function becomes a command: its place in the help, its event loop, its errors and its exit status."""

import functools
import inspect
import re
import sys
from collections.abc import Callable
from enum import IntEnum
from itertools import groupby
from typing import Any, TypeVar

import typer
from typer.core import TyperGroup

Function = TypeVar("Function", bound=Callable[..., Any])

_UNDECODED = re.compile("[\udc80-\udcff]")


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    """The run ended other than `completed`, or a check failed."""
    BAD_INPUT = 2
    WAITING = 3


class _Sections(TyperGroup):
    """Typer draws sections only with rich, which takes longer to import than the help may take."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        def section_of(name: str) -> str:
            return getattr(self.commands[name], "rich_help_panel", None) or "Commands"

        sections = list(dict.fromkeys(map(section_of, self.commands)))
        width = max(map(len, self.commands))
        for title, names in groupby(sorted(self.commands, key=lambda n: sections.index(section_of(n))), section_of):
            with formatter.section(typer.style(title, bold=True)):
                formatter.write_dl([(n.ljust(width), self.commands[n].get_short_help_str(200)) for n in names])


def group(summary: str | None = None) -> typer.Typer:
    return typer.Typer(
        cls=_Sections,
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def subgroup(parent: typer.Typer, name: str, summary: str, section: str) -> typer.Typer:
    child = group(summary)
    parent.add_typer(child, name=name, rich_help_panel=section)
    return child


def command(app: typer.Typer, section: str | None = None, name: str | None = None) -> Callable[[Function], Function]:
    """The function may be async and may return an exit status. A `JalonError` is printed, and exits with 2."""

    def register(function: Function) -> Function:
        @functools.wraps(function)
        def call(**arguments: Any) -> None:
            import asyncio

            from ....activities.tools.context import ToolError
            from ....core.base.errors import JalonError
            from ..output import complain, say

            try:
                if typed := next(filter(_UNDECODED.search, sys.argv), None):
                    raise JalonError(f'"{typed}" is not UTF-8 text: check the encoding of your terminal or script')
                if "config" in arguments:
                    from ....worker.configuration import load_env_file

                    for warning in load_env_file(arguments["config"]):
                        say(("warning: ", "bold yellow"), warning)
                status = function(**arguments)
                status = asyncio.run(status) if inspect.iscoroutine(status) else status
            except (JalonError, ToolError) as error:  # an MCP server that is out of reach raises the second
                complain(error, as_json=arguments["as_json"])
                status = Exit.BAD_INPUT
            raise typer.Exit(status or Exit.DONE)

        app.command(name, rich_help_panel=section)(call)
        return function

    return register
