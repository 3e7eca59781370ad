"""Handles the signals with which people decide: each is judged in its turn, and recorded as taken or refused."""

from collections import deque
from collections.abc import Awaitable, Callable

from temporalio import workflow

from ...core.approvals.decisions import Decision, Edit, GateDecision, Receipt, read_decision, receipt_for
from ...core.approvals.gates import Gate
from ...core.approvals.refusals import refusal
from ...core.contracts.activities import CHECK_EDIT, EditedPlan
from ...core.kinds import Event
from ...core.runs.events import Approved, Decided, PlanRevised, Refused
from .activity_runner import ActivityRunner
from .failures import PermanentFailure


class DecisionInbox:
    def __init__(self, activities: ActivityRunner) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._queue: deque[tuple[Decision | Receipt, Callable[[Event], None] | None]] = deque()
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
            decision, judged = self._queue[0]
            if (root := self._state.started.root) and not (judged or isinstance(decision, Receipt)):
                decision = receipt_for(decision, f'this run is a part of "{root}": send decisions to that run')
            events = await self._judge(decision)
            self._log.record(*events)
            self._queue.popleft()
            if judged:
                judged(events[0])
            # The sender waits to see it in the journal, and no activity that would save it will follow.
            if self.empty and (not events or isinstance(events[0], Refused) or self._state.paused):
                await self._activities.flush()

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
        """Whoever wrote a valid plan has approved it."""
        arrived = workflow.now()
        try:
            (revision,) = (await self._activities.execute(CHECK_EDIT, EditedPlan(plan=edit.plan))).events
        except PermanentFailure as error:
            return [Refused(receipt=receipt_for(edit, str(error)))]
        if reason := refusal(self._state, edit, arrived):  # the run went on while the plan was being checked
            return [Refused(receipt=receipt_for(edit, reason))]
        assert isinstance(revision, PlanRevised)
        decided = Decided(decision=edit.model_copy(update={"plan": revision.outline.plan.placeholder()}))
        return [decided, revision, Approved(gate=edit.gate, by=edit.by)]
