"""A run's latest report, kept fresh in the background, so that one can wait for a person and for the run at once."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from ....core.reports.report import Report
from ...client.handle import RunHandle

Result = TypeVar("Result")


class Preempted(Exception):
    """Something else happened first."""


async def unless(event: Awaitable[object], work: Coroutine[Any, Any, Result]) -> Result:
    """The result of `work`, or `Preempted` if the event comes first, in which case the work has been cancelled."""
    watching, working = asyncio.ensure_future(event), asyncio.ensure_future(work)
    try:
        await asyncio.wait((watching, working), return_when=asyncio.FIRST_COMPLETED)
    finally:
        watching.cancel()
        working.cancel()
        await asyncio.wait((watching, working))
    if not working.cancelled():
        return working.result()
    watching.result()
    raise Preempted


class ReportFeed:
    def __init__(self, run: RunHandle) -> None:
        self.run = run
        self.report: Report | None = None
        self._changed = asyncio.Event()
        self._failure: Exception | None = None

    @asynccontextmanager
    async def running(self) -> AsyncGenerator[None]:
        task = asyncio.create_task(self._pump())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def until(self, holds: Callable[[Report], object]) -> Report:
        """The latest report, once that holds of it or the run has ended."""
        while not (self.report and (self.report.ended or holds(self.report))):
            if self._failure:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()
        return self.report

    async def _pump(self) -> None:
        try:
            async for report in self.run.watch():
                self.report = report
                self._changed.set()
        except Exception as error:
            self._failure = error
            self._changed.set()
