"""Waiting for other runs: for this run's lock, for a write with the same `once` key, and for a limited tool."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeAlias, TypeVar

from temporalio import workflow

from ...core.approvals.decisions import Resolve
from ...core.approvals.gates import Gate
from ...core.contracts.activities import ActivitySpec
from ...core.contracts.calls import ToolCall, WriteInput
from ...core.contracts.coordination import (
    AWAIT_KEY,
    AWAIT_LOCK,
    AWAIT_SLOT,
    RESOLVE_DOUBT,
    Awaited,
    AwaitKeyInput,
    AwaitLockInput,
    ResolveDoubtInput,
)
from ...core.coordination.doubts import PLACE, Doubt
from ...core.reports.temporal_ui import summary_of
from ...core.runs.calls import Outcome
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import Interrupted
from ..engine.gates import Gates

T = TypeVar("T")
Question = TypeVar("Question", bound=AwaitLockInput)
Unless: TypeAlias = Callable[[], bool]


class OtherRuns:
    """Each wait raises Interrupted once its `unless` holds."""

    def __init__(self, activities: ActivityRunner, gates: Gates) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._gates = gates
        self._has_lock = False

    async def take_lock(self) -> None:
        """Before a root does anything. It never gives the lock back: the next run takes it once this one is over."""
        log = self._log
        if log.run.lock and log.run.id == log.run.root and not self._has_lock:
            await self.await_lock(lambda: bool(self._state.stop) or log.should_continue_as_new)
            self._has_lock = True
            raise Interrupted  # it may have been paused or stopped meanwhile

    async def await_lock(self, unless: Unless) -> None:
        await self._await(AWAIT_LOCK, AwaitLockInput(), unless)

    async def await_key(self, write: WriteInput, unless: Unless) -> Outcome | None:
        """None if the key has come free."""
        return await self._await(AWAIT_KEY, AwaitKeyInput(write=write), unless)

    async def await_slot(self, call: ToolCall, unless: Unless) -> None:
        await self._activities.flush()
        await _first_of(self._activities.execute(AWAIT_SLOT, call, summary_of(call.tool, call.step)), unless)

    async def _await(self, spec: ActivitySpec[Question, Awaited], task: Question, unless: Unless) -> Outcome | None:
        await self._activities.flush()  # or each of its many attempts would carry the events
        found = await _first_of(self._activities.execute(spec, task), unless)
        while doubt := found.doubt:
            self._close_gates(but=doubt.place)
            watch = self._activities.execute(spec, task.model_copy(update={"asked": doubt.place}))
            found = await self._ask(doubt, watch, unless) or await _first_of(
                self._activities.execute(spec, task), unless
            )
        self._close_gates()
        return found.outcome

    async def _ask(self, doubt: Doubt, watch: Awaitable[Awaited], unless: Unless) -> Awaited | None:
        """What the watch found, if it ended before a person answered."""
        state, place = self._state, doubt.place
        while (state.id, place) in state.answers:
            place += "+"  # the last answer was not recorded
        gate = Gate(
            kind="unknown_write",
            run=state.id,
            agent=state.setup.agent,
            place=place,
            reason=doubt.reason,
            calls=(doubt.call,),
        )
        watching = asyncio.ensure_future(watch)
        try:
            _, decision = await self._gates.ask(gate, unless=lambda: watching.done() or unless())
        except Interrupted:
            if watching.done():
                return watching.result()
            raise
        finally:
            abandon(watching)
        assert isinstance(decision, Resolve)
        await self._activities.execute(RESOLVE_DOUBT, ResolveDoubtInput(doubt=doubt, decision=decision))
        return None

    def _close_gates(self, but: str | None = None) -> None:
        for gate in list(self._state.gates.values()):
            if gate.place.startswith(PLACE) and gate.place.rstrip("+") != but:
                self._gates.withdraw(gate.place)


async def _first_of(work: Awaitable[T], unless: Unless) -> T:
    task = asyncio.ensure_future(work)
    await workflow.wait_condition(lambda: task.done() or unless())
    if task.done():
        return task.result()
    abandon(task)
    raise Interrupted


def abandon(task: asyncio.Future[T]) -> None:
    task.cancel()
    task.add_done_callback(lambda _: task.cancelled() or task.exception())  # or asyncio would log it
