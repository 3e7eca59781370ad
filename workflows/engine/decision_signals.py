"""Handles the signals with which people decide: each is judged in its turn, and recorded as taken or refused."""

from collections import deque
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import TypeAlias

from temporalio import workflow

from ...core.approvals.decisions import Cancel, Decision, Edit, GateDecision, Receipt, read_decision, receipt_for
from ...core.approvals.gates import Gate
from ...core.approvals.refusals import after_edit, refusal
from ...core.contracts.activities import CHECK_EDIT, EditedPlan
from ...core.kinds import Event
from ...core.runs.events import Decided, PlanRevised, Refused
from .activity_runner import ActivityRunner
from .failures import Interrupted, PermanentFailure

_Entry: TypeAlias = tuple[Decision | Receipt, Callable[[Event], None] | None]


class DecisionInbox:
    def __init__(self, activities: ActivityRunner) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._queue: deque[_Entry] = deque()
        self._judging = False
        self.relay: Callable[[Gate, GateDecision], Awaitable[bool]] | None = None
        """Has a child judge a decision at one of its gates, and records what came of it."""

    @property
    def empty(self) -> bool:
        return not self._queue

    def receive(self, signal: str, arguments: list[bytes]) -> None:
        self.take(read_decision(signal, arguments))

    def take(self, decision: Decision | Receipt, judged: Callable[[Event], None] | None = None) -> None:
        """A child run takes only what comes with `judged`, which is told the outcome. People decide at the root."""
        self._queue.append((decision, judged))

    async def serve(self) -> None:
        while True:
            await workflow.wait_condition(lambda: not self.empty and not self._state.ended)
            self._judging = True
            events = await self._settle(self._queue[0])
            self._judging = False
            # The sender waits to see it in the journal, and no activity that would save it will follow.
            if self.empty and (not events or isinstance(events[0], Refused) or self._state.paused):
                await self._activities.flush()

    async def let_cancels_overtake(self) -> None:
        """Checking an edit may take long, and so may a child that judges a decision."""
        while True:
            await workflow.wait_condition(lambda: self._held_up_cancel() is not None)
            if not self._log.is_current("cancel-overtakes"):
                await workflow.wait_condition(lambda: not self._judging)
            elif cancel := self._held_up_cancel():
                await self._settle(cancel)

    def _held_up_cancel(self) -> _Entry | None:
        behind = islice(self._queue, 1, None) if self._judging else ()
        return next((entry for entry in behind if isinstance(entry[0], Cancel)), None)

    async def _settle(self, entry: _Entry) -> list[Event]:
        decision, judged = entry
        if (root := self._state.started.root) and not (judged or isinstance(decision, Receipt)):
            decision = receipt_for(decision, f'this run is a part of "{root}": send decisions to that run')
        events = await self._judge(decision)
        self._log.record(*events)
        self._queue.remove(entry)
        if judged:
            judged(events[0])
        return events

    async def _judge(self, decision: Decision | Receipt) -> list[Event]:
        if isinstance(decision, Receipt):
            return [Refused(receipt=decision)]
        if reason := refusal(self._state, decision, workflow.now()):
            return [Refused(receipt=receipt_for(decision, reason))]
        gate = self._state.gates[decision.gate] if isinstance(decision, GateDecision) else None
        if gate and gate.run != self._state.id:
            assert self.relay and isinstance(decision, GateDecision)
            gone = Refused(receipt=receipt_for(decision, f'the run "{gate.run}" ended first'))
            return [] if await self.relay(gate, decision) else [gone]
        return await self._judge_edit(decision) if isinstance(decision, Edit) else [Decided(decision=decision)]

    async def _judge_edit(self, edit: Edit) -> list[Event]:
        arrived = workflow.now()
        try:
            (revision,) = (await self._activities.execute(CHECK_EDIT, EditedPlan(plan=edit.plan))).events
        except (PermanentFailure, Interrupted) as error:
            return [Refused(receipt=receipt_for(edit, str(error) or "the run was cancelled first"))]
        assert isinstance(revision, PlanRevised)
        return [*after_edit(self._state, edit, revision, arrived)]
