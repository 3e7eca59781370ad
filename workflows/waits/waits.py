"""Sleeping, waiting for an event, and polling. Each goes on from the run's state, with the deadline that it had."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from temporalio import workflow

from ...core.base.errors import JalonError
from ...core.contracts.calls import ToolCall
from ...core.contracts.waits import POLL, PollInput
from ...core.plans.compiled import Node
from ...core.reports.temporal_ui import summary_of
from ...core.runs.activity_inputs import scope_of
from ...core.runs.calls import Outcome, PreparedCall
from ...core.runs.events import WaitBegan, WaitEnded
from ...core.runs.steps import NULL
from ...core.waits.wait import Wait, wait_of_call
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import Interrupted, PermanentFailure


class Waits:
    def __init__(self, activities: ActivityRunner) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state

    async def call(self, call: PreparedCall) -> Outcome:
        """`sleep` and `wait_for_event`."""
        if not (call.args and call.args.inline):
            return Outcome.failure("its step has too many items to wait for: split them among several steps")
        try:
            wait = wait_of_call(self._state.id, call.id, call.tool or "", call.args.data, workflow.now())
        except JalonError as error:
            return Outcome.failure(str(error))
        return await self._waiting(wait, self._for_time_or_event)

    async def poll(self, node: Node, call: PreparedCall, task: ToolCall) -> Outcome:
        state, poll = self._state, node.poll
        assert poll

        async def reading(wait: Wait) -> Outcome:
            assert wait.ends_at
            scope = scope_of(state, node.sources)
            return await self._polling(
                PollInput(
                    call=task, scope=scope, item=call.subject, until=poll.until, every=poll.every, ends_at=wait.ends_at
                )
            )

        wait = Wait(run=state.id, step=call.id, kind="poll", until=poll.until, ends_at=workflow.now() + poll.timeout)
        return await self._waiting(wait, reading)

    async def _waiting(self, wait: Wait, ending: Callable[[Wait], Awaitable[Outcome]]) -> Outcome:
        state = self._state
        if wait.place not in state.waits.open:
            self._log.record(WaitBegan(wait=wait))
        try:
            outcome = await ending(wait := state.waits.open[wait.place])
        except PermanentFailure as error:
            outcome = Outcome(status="failed", error=str(error), called=True)
        except Interrupted:
            if state.stop or state.guidance or state.failure:  # otherwise it goes on in the next execution
                self._log.record(WaitEnded(run=wait.run, step=wait.step))
            raise
        took_event = wait.kind == "event" and outcome.status == "completed"
        self._log.record(WaitEnded(run=wait.run, step=wait.step, took_event=took_event))
        return outcome

    async def _for_time_or_event(self, wait: Wait) -> Outcome:
        log, waits = self._log, self._state.waits

        def is_over() -> bool:
            return waits.event_for(wait) is not None or log.interrupted

        left = wait.ends_at and (wait.ends_at - workflow.now()).total_seconds()
        if not is_over() and (left is None or left > 0):
            with suppress(asyncio.TimeoutError):
                await workflow.wait_condition(is_over, timeout=left, timeout_summary=summary_of(wait.step))
        await log.checkpoint()
        if event := waits.event_for(wait):
            return Outcome(status="completed", output=event.data)
        if wait.kind == "sleep":
            return Outcome(status="completed", output=NULL)
        return Outcome.failure(f"timed out: the {wait.gist} did not come")

    async def _polling(self, task: PollInput) -> Outcome:
        """A pause takes the activity back, so that nothing is read meanwhile."""
        log, summary = self._log, summary_of(task.call.tool, task.call.step)
        while True:
            await self._activities.flush()  # or each read would carry the pending events again
            await log.checkpoint()
            reads = asyncio.create_task(self._activities.execute(POLL, task, summary))
            await workflow.wait_condition(lambda it=reads: it.done() or log.interrupted or self._state.paused)
            if reads.done():
                return reads.result()
            reads.cancel()
            reads.add_done_callback(lambda it: it.cancelled() or it.exception())  # or asyncio would log it
