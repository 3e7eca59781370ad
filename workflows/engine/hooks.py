"""Has the host's hooks told of a root run's gates and of its end. No gate and no step waits for them."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from temporalio import workflow

from ...core.contracts.hooks import CALL_HOOK, ON_END, ON_GATE, HookInput
from ...core.runs.events import Reminded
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
        setup = self._state.setup
        announces = ON_GATE in setup.hooks or setup.notify
        self._watches = [asyncio.create_task(self._follow())] if announces else []
        for gate in self._state.gates if announces else ():
            self._start_reminding(gate)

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
                self._announce(gate)
                self._start_reminding(gate)

    def _start_reminding(self, gate: str) -> None:
        if every := self._state.setup.remind_after:
            self._watches.append(asyncio.create_task(self._remind(gate, every)))

    async def _remind(self, gate: str, every: timedelta) -> None:
        """The journal says when the last was, so the next execution keeps the pace."""
        state = self._state

        def over() -> bool:
            return gate not in state.gates or state.stop is not None or self._log.should_continue_as_new

        while not over():
            due = datetime.fromisoformat(state.announced[gate]) + every
            with suppress(asyncio.TimeoutError):
                await workflow.wait_condition(over, timeout=max((due - workflow.now()).total_seconds(), 0.001))
            if not over():
                self._log.record(Reminded(gate=gate))
                self._announce(gate, state.gates[gate].reminders)

    def _announce(self, gate: str, reminder: int | None = None) -> None:
        """Each has an activity of its own, so that one that fails does not repeat the others."""
        setup = self._state.setup
        for url in (*([None] if ON_GATE in setup.hooks else []), *range(setup.notify or 0)):
            self._calls.append(asyncio.create_task(self._tell(HookInput(gate=gate, reminder=reminder, notify=url))))

    async def _tell(self, given: HookInput) -> None:
        with suppress(PermanentFailure):
            await self._activities.execute(CALL_HOOK, given, given.name)
