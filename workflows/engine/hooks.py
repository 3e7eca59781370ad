"""Has the host's hooks told of a root run's gates and of its end. No gate and no step waits for them."""

import asyncio
from contextlib import suppress

from temporalio import workflow

from ...core.contracts.hooks import CALL_HOOK, ON_END, ON_GATE, HookInput
from .activity_runner import ActivityRunner
from .failures import PermanentFailure


class HookNotifier:
    def __init__(self, activities: ActivityRunner) -> None:
        """Made once the run has begun. A gate that is open by then was told of before it continued as new."""
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._told = set(self._state.gates)
        self._calls: list[asyncio.Task[None]] = []
        self._watch = asyncio.create_task(self._follow()) if ON_GATE in self._state.setup.hooks else None

    async def finish(self) -> None:
        """An activity in flight would be lost with the execution."""
        for call in self._calls:
            await call
        if self._state.ended and ON_END in self._state.setup.hooks:
            await self._tell(HookInput())

    async def _follow(self) -> None:
        while True:
            await workflow.wait_condition(lambda: not self._told.issuperset(self._state.gates))
            for gate in [gate for gate in self._state.gates if gate not in self._told]:
                self._told.add(gate)
                self._calls.append(asyncio.create_task(self._tell(HookInput(gate=gate))))

    async def _tell(self, given: HookInput) -> None:
        with suppress(PermanentFailure):
            await self._activities.execute(CALL_HOOK, given, ON_GATE if given.gate else ON_END)
