"""A call's slot under its tool's `rate` and `concurrency`."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

from temporalio.exceptions import ApplicationError

from ...core.base.tools import ToolSpec
from ...core.contracts.activities import Nothing
from ...core.contracts.calls import ToolCall
from ...core.contracts.coordination import AWAIT_SLOT
from ...core.coordination.limits import CallLimits
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..store.store import StoreUnavailable
from .waiting import still_waiting

_BEGUN_SECONDS = 0.1
"""After this long a call has surely begun, and its place in the rate starts to run out."""
_RENEW_SECONDS = 2


class Slot:
    """It is taken by the activity that makes the call, so that no delay between two activities can bunch calls."""

    def __init__(self, context: ActivityContext, spec: ToolSpec | None) -> None:
        self.limits = spec and CallLimits.of(spec)
        self.name = uuid4().hex if self.limits else ""
        self._context = context

    async def take(self, call: str) -> bool:
        return not self.limits or await blocking(self._context.store.slots.take, self.limits, call, self.name)

    async def give_back(self) -> None:
        """No call is made after all."""
        if self.limits:
            await self._tell(self._context.store.slots.drop)

    @asynccontextmanager
    async def held(self) -> AsyncGenerator[None]:
        if not self.limits:
            yield
            return
        renewing = asyncio.create_task(self._renew())
        try:
            yield
        finally:
            renewing.cancel()
            await self._tell(self._context.store.slots.release)

    async def _renew(self) -> None:
        await asyncio.sleep(_BEGUN_SECONDS)
        while True:
            await self._tell(self._context.store.slots.renew)
            await asyncio.sleep(_RENEW_SECONDS)

    async def _tell(self, change: Callable[[str, str], None]) -> None:
        assert self.limits
        with suppress(StoreUnavailable):  # the slot lapses by itself
            await blocking(change, self.limits.tool, self.name)


def waiting_for_slot(call: ToolCall, ahead: int = 0, pace: float = 0) -> ApplicationError:
    return still_waiting(f'the rate or concurrency of "{call.tool}"', ahead, pace)


@serves(AWAIT_SLOT)
async def await_slot(context: ActivityContext, call: ToolCall) -> Nothing:
    """The call keeps its place in the queue, so the room is still there when it comes."""
    tool = await context.resources.toolbox.get(call.tool)
    if limits := tool and CallLimits.of(tool.spec):
        load = await blocking(context.store.slots.queue, limits, call.key)
        if not limits.admit(load):
            raise waiting_for_slot(call, load.ahead, limits.pace)
    return Nothing()
