"""Calling read-only tools: one, or a batch of quick ones."""

import asyncio
import time

from ...core.base.errors import JalonError
from ...core.base.limits import PAYLOAD_BYTES
from ...core.base.values import Allowance, Value
from ...core.contracts.calls import READ, ReadCall, ReadInput, ReadProgress, ReadResult
from ...core.runs.calls import Outcome
from ...core.runs.settling import MAX_TRIES, backoff
from ..coordination.slots import Slot
from ..runtime.context import ActivityContext
from ..runtime.handler import serves
from ..store.store import StoreUnavailable
from ..telemetry.calls import tool_call
from ..tools.tool import ToolError
from .binding import Resolver, bind, explained


@serves(READ)
async def read(context: ActivityContext, task: ReadInput) -> ReadResult:
    batch = _ReadBatch(context, task, await Resolver.of(context, task.scope))
    for wave in task.waves:
        await batch.run(wave)
    return ReadResult(readings=tuple(batch.readings), blocked_after=batch.blocked_after)


class _ReadBatch:
    def __init__(self, context: ActivityContext, task: ReadInput, resolver: Resolver) -> None:
        self.readings: list[ReadProgress] = []
        self.blocked_after: int | None = None
        self._context = context
        self._tries = task.tries
        self._resolver = resolver
        self._slots = asyncio.Semaphore(task.at_once)
        self._deadline = time.monotonic() + task.seconds
        self._allowance = Allowance(PAYLOAD_BYTES)
        self._failed = False

    async def run(self, wave: tuple[ReadCall, ...]) -> None:
        if len(wave) == 1:
            return await self._read(wave[0])
        running: dict[str, asyncio.Task[None]] = {}

        async def when_ready(call: ReadCall) -> None:
            for step in running.keys() & call.after:
                await running[step]
            async with self._slots:
                await self._read(call)

        running.update((call.step, asyncio.create_task(when_ready(call))) for call in wave)
        await asyncio.gather(*running.values())

    async def _read(self, call: ReadCall) -> None:
        if self._failed or (self.readings and time.monotonic() >= self._deadline):
            return
        self.readings.append(ReadProgress(step=call.step))
        if (outcome := await self._retried(call)) is None:
            return
        self._failed |= outcome.status == "failed" and not call.tolerant
        self.readings.append(ReadProgress(step=call.step, outcome=outcome))

    async def _retried(self, call: ReadCall) -> Outcome | None:
        """None if it must wait for a slot, which each try needs."""
        context, began = self._context, time.monotonic()
        args: Value | None = None
        called, tries, limit = False, self._tries or 0, None
        while True:
            try:
                _, bound = await bind(context, call, self._resolver)
                args, called = args or self._allowance.fit(await context.keep_off_loop(bound.args)), True
                seconds = bound.spec.timeout.total_seconds()
                if not await (slot := Slot(context, None if self._tries is None else bound.spec)).take(call.key):
                    self.blocked_after = tries
                    return None
                async with slot.held(), asyncio.timeout(min(seconds, self._deadline - time.monotonic())) as limit:
                    data = await tool_call(call, bound.args, bound.call(context.tool_context(call.key)))
                output = self._allowance.fit(await context.keep_off_loop(data))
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
