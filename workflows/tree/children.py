"""Starting child runs on leases, passing a person's word down to them, and taking their accounts."""

from functools import partial
from itertools import count
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, FailureError, WorkflowAlreadyStartedError

from ...core.approvals.decisions import Cancel
from ...core.base.budget import Lease
from ...core.contracts.tree import ChildResult, ChildSpec
from ...core.contracts.workflows import RUN, TASK_TIMEOUT
from ...core.reports.temporal_ui import MEMO_KEY, Memo, summary_of
from ...core.runs.events import ChildEnded, ChildStarted
from ...core.tree.children import child_input, never_began, result_message, start_of
from ...core.tree.signals import WRITES_PER_PAGE, ListWrites, Steer
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import classify_failure
from ..engine.payloads import payload
from .signal_channel import SignalChannel

_PAUSES = (0.5, 1, 2, 4, 8, 16, 32)
"""In seconds, while a run that has a child's id comes to its end."""


class Children:
    def __init__(self, activities: ActivityRunner, channel: SignalChannel) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._channel = channel

    async def run(self, commission: ChildSpec, lease: Lease, name: str | None = None) -> ChildEnded:
        """Nothing interrupts the wait, since the child may be writing. If this run stops, the child is cancelled."""
        child = self._state.tree.children[self.start(commission, lease, name)]
        await workflow.wait_condition(lambda: child.end is not None)
        assert child.end
        return child.end

    def start(self, commission: ChildSpec, lease: Lease, name: str | None = None, *, alongside: bool = False) -> str:
        """Holds the lease before anything is awaited, so that no other is carved from the same remainder."""
        state = self._state
        start = start_of(state, commission, lease, name)
        self._log.record(start)
        self._channel.start_task(self._run_to_end(start, commission, len(state.steering) - state.paused, alongside))
        return start.child

    async def _run_to_end(self, start: ChildStarted, commission: ChildSpec, steered: int, alongside: bool) -> None:
        end = await self._follow(start, commission, steered)
        if self._channel.unverified:  # its last signals must count before its end does
            await workflow.wait_condition(lambda: not self._channel.unverified)
        died = end.spent is None
        # A crew is the root, and gives a task's next attempt the writes from its own record.
        if not start.task and (end.wrote or (died and self._log.is_current("writes-of-a-dead-child"))):
            await self._learn_writes(start.child)
        self._log.record(end, *([result_message(start, end)] if alongside else []))

    async def _learn_writes(self, child: str) -> None:
        """Before its end is recorded, so that whatever takes over from it knows what it wrote."""
        known = self._state.writes.of_children
        for start in count(step=WRITES_PER_PAGE):
            answered = await self._channel.ask(self._log.run.root, ListWrites(child=child, start=start), lambda: False)
            if not answered or len(known.get(child, ())) < start + WRITES_PER_PAGE:
                return

    async def _follow(self, start: ChildStarted, commission: ChildSpec, steered: int) -> ChildEnded:
        state, run = self._state, self._log.run
        await self._channel.delivered(run.root)  # the root refuses the signals of a run that it has not been told of
        if state.stop:
            return never_began(start.child, "cancelled", "its parent stopped first")
        try:
            child = await self._launch(start, commission)
        except FailureError as error:
            return never_began(start.child, "failed", f"it could not be started: {error.message}")
        while not (child.done() or state.stop):
            await workflow.wait_condition(lambda at=steered: child.done() or bool(state.stop or state.steering[at:]))
            for decision in state.steering[steered:]:
                self._channel.send(start.child, Steer(decision=decision))
            steered = len(state.steering)
        if not child.done():
            self._channel.send(start.child, Steer(decision=Cancel()))
        try:
            result = ChildResult.model_validate_json((await child).payload.data)
        except FailureError as error:
            match error.cause:
                case ApplicationError(details=[{"ending": _} as carried]):
                    result = ChildResult.model_validate(carried)
                case _:
                    return ChildEnded(child=start.child, status="failed", reason=f"it died: {classify_failure(error)}")
        if result.whole:
            return ChildEnded.model_validate_json(await self._activities.unpack(result.whole))
        return result.ending

    async def _launch(self, start: ChildStarted, commission: ChildSpec) -> workflow.ChildWorkflowHandle[Any, RawValue]:
        """A reset of this run leaves its children running. Such a one is cancelled, and its writes are found again."""
        run, activities = self._log.run, self._activities
        assignment = child_input(run, start, commission)
        if activities.too_large(given := payload(assignment)):
            given = payload(assignment.model_copy(update={"events": (), "whole": await activities.pack(assignment)}))
        start_child = partial(
            workflow.start_child_workflow,
            RUN,
            given,
            id=start.child,
            result_type=RawValue,
            task_timeout=TASK_TIMEOUT,
            memo={MEMO_KEY: payload(Memo(status="planning", root=run.root, agent=start.agent, request=start.title))},
            static_summary=summary_of(start.agent, start.task or start.how),
        )

        async def launch() -> workflow.ChildWorkflowHandle[Any, RawValue]:
            mark = await activities.outbox.post(len(given.payload.data))
            child = await start_child()
            activities.outbox.answered(mark)
            return child

        for pause in _PAUSES:
            try:
                return await launch()
            except WorkflowAlreadyStartedError:
                self._channel.send(start.child, Steer(decision=Cancel()))
            await workflow.sleep(pause)
            await self._channel.delivered(start.child)
        return await launch()
