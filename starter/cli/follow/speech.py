"""The view of a run in a conversation: its answer as it is written, and its finished steps."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, redirect_stdout
from typing import TextIO

from ....core.reports.report import Report
from ...client.handle import RunHandle
from ..output import say, show_json, tell
from ..views.text import GUTTER, prose
from .progress import Progress


class Speech(Progress):
    """It redraws nothing, since a line of the answer may be unfinished at any moment."""

    def __init__(self, out: TextIO, *, as_json: bool) -> None:
        super().__init__()
        self._out, self._as_json = out, as_json
        self._margin = GUTTER if out.isatty() else ""
        """So that no line of a model's can pass for one of Jalon's."""
        self._mid_line = False

    def update(self, report: Report) -> None:
        if news := list(self.news(report)):
            self.clear()
            tell(news)

    def clear(self) -> None:
        if self._mid_line:
            print(file=self._out, flush=True)
        self._mid_line = False

    @asynccontextmanager
    async def of(self, run: RunHandle) -> AsyncGenerator[asyncio.Task[None]]:
        """Prints in the background. The task is done when the run's whole answer has been printed."""
        self._told.clear()
        printing = asyncio.create_task(self._print(run))
        try:
            yield printing
        finally:
            printing.cancel()
            await asyncio.wait([printing])
            self.clear()

    async def _print(self, run: RunHandle) -> None:
        async for update in run.stream():
            if self._as_json:
                with redirect_stdout(self._out):
                    show_json(update.model_dump(mode="json", exclude_none=True), indent=None)
                self._out.flush()
            elif update.text:
                text = prose(update.text).replace("\n", f"\n{self._margin}")
                print(text if self._mid_line else self._margin + text, end="", file=self._out, flush=True)
                self._mid_line = True
            elif update.type == "restart":
                self.clear()
                say(("↻ That was not the answer.", "dim"))
