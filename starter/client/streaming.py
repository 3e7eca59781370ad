"""A run's events, gates and answer, in the order in which they come."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING

from ...activities.store.errors import StoreUnavailable
from ...core.base.data import JsonObject
from ...core.reports.updates import AnswerText, Update
from .reports import Reports

if TYPE_CHECKING:
    from ...activities.store.store import Store

_PAUSE_SECONDS = 0.05
_LOOK_SECONDS = 1
"""How often Temporal is asked for what the journal cannot tell."""


async def updates_of(run: str, reports: Reports, store: "Store | None") -> AsyncIterator[Update]:
    answer, gates, looked = AnswerText(), set[str](), 0.0
    report, seen = None, None
    resets, count = 0, 0
    while True:
        # The draft first: it goes as the run ends, which must not pass for a restart.
        draft, is_read, events = None, False, list[JsonObject]()
        if store and store.exists():
            with suppress(StoreUnavailable):
                draft, is_read = await asyncio.to_thread(store.drafts.get, run), True
        progress = await reports.progress()
        if report is None or time.monotonic() - looked > _LOOK_SECONDS:
            report, looked = await reports.latest(), time.monotonic()
        elif progress != seen:
            report = await reports.recorded() or report
        if store and (progress != seen or report.ended) and store.exists():
            if progress and progress[0] != resets:
                resets, count, gates = progress[0], 0, set[str]()
            with suppress(StoreUnavailable):
                events, seen = await asyncio.to_thread(store.journal.events, run, count), progress
        count += len(events)
        for event in events:
            yield Update(type="event", event=event)
        if report.ended:
            for update in (*answer.finish(report), Update(type="end", report=report)):
                yield update
            return
        for update in answer.follow(draft) if is_read and (draft or progress) else ():
            yield update
        for gate in report.gates:
            if gate.id not in gates:
                gates.add(gate.id)
                yield Update(type="gate", gate=gate)
        await asyncio.sleep(_PAUSE_SECONDS)
