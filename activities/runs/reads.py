"""Calling read-only tools: one, or a batch of quick ones."""

import asyncio
import time

from ...core.contracts.calls import READ, Read, Reading, Readings, Reads
from ...core.errors import JalonError
from ...core.limits import PAYLOAD_BYTES
from ...core.runs.calls import Outcome
from ...core.runs.settling import MAX_TRIES, backoff
from ...core.values import Allowance, Value
from ..job import Job
from ..serving import serves
from ..store.store import StoreUnavailable
from ..telemetry.calls import tool_call
from ..tools.tool import ToolError
from .binding import Resolver, bind, explained


@serves(READ)
async def read(job: Job, task: Reads) -> Readings:
    batch = _Batch(job, task, await Resolver.of(job, task.scope))
    for wave in task.waves:
        await batch.run(wave)
    return Readings(readings=tuple(batch.readings))


class _Batch:
    def __init__(self, job: Job, task: Reads, resolver: Resolver) -> None:
        self.readings: list[Reading] = []
        self._job = job
        self._resolver = resolver
        self._slots = asyncio.Semaphore(task.at_once)
        self._deadline = time.monotonic() + task.seconds
        self._allowance = Allowance(PAYLOAD_BYTES)
        self._failed = False

    async def run(self, wave: tuple[Read, ...]) -> None:
        if len(wave) == 1:
            return await self._read(wave[0])
        running: dict[str, asyncio.Task[None]] = {}

        async def when_ready(call: Read) -> None:
            for step in running.keys() & call.after:
                await running[step]
            async with self._slots:
                await self._read(call)

        running.update((call.step, asyncio.create_task(when_ready(call))) for call in wave)
        await asyncio.gather(*running.values())

    async def _read(self, call: Read) -> None:
        if self._failed or (self.readings and time.monotonic() >= self._deadline):
            return
        self.readings.append(Reading(step=call.step))
        outcome = await self._retried(call)
        self._failed |= outcome.status == "failed" and not call.tolerant
        self.readings.append(Reading(step=call.step, outcome=outcome))

    async def _retried(self, call: Read) -> Outcome:
        job, began = self._job, time.monotonic()
        args: Value | None = None
        called, tries, limit = False, 0, None
        while True:
            try:
                _, bound = await bind(job, call, self._resolver)
                args, called = args or self._allowance.fit(job.keep(bound.args)), True
                seconds = bound.spec.timeout.total_seconds()
                async with asyncio.timeout(min(seconds, self._deadline - time.monotonic())) as limit:
                    data = await tool_call(call, bound.args, bound.call(job.context(call.key)))
                output = self._allowance.fit(job.keep(data))
            except StoreUnavailable:
                raise
            except Exception as error:
                tries += 1
                lasting = not error.retry if isinstance(error, ToolError) else isinstance(error, JalonError)
                if not (lasting or tries >= MAX_TRIES or time.monotonic() >= self._deadline):
                    await asyncio.sleep(backoff(tries))
                    continue
                why = "it did not answer in time" if limit and limit.expired() else explained(error)
                why += f" ({tries} tries)" if tries > 1 else ""
                self._resolver.values[call.step] = {"error": why}
                return Outcome(status="failed", args=args, error=why, seconds=_since(began), called=called)
            self._resolver.values[call.step] = data
            return Outcome(status="completed", args=args, output=output, seconds=_since(began), called=True)


def _since(began: float) -> float:
    return round(time.monotonic() - began, 4)
