"""Handles the signals with which people decide: each is judged in its turn, and recorded as taken or refused."""

from collections import deque
from collections.abc import Awaitable, Callable
from datetime import datetime
from itertools import islice
from typing import TypeAlias

from temporalio import workflow

from ...core.approvals.decisions import Cancel, Decision, Edit, GateDecision, Receipt, read_decision, receipt_for
from ...core.approvals.gates import Gate
from ...core.approvals.refusals import after_edit, counted, refusal
from ...core.approvals.votes import Signatory, needs_signature
from ...core.base.data import clip
from ...core.contracts.activities import CHECK_EDIT, EditedPlan
from ...core.contracts.tree import FIND_SENDERS, SendersInput
from ...core.kinds import Event
from ...core.runs.events import CallsEdited, Decided, PlanRevised, Refused, Voted
from .activity_runner import ActivityRunner
from .failures import Interrupted, PermanentFailure

_Entry: TypeAlias = tuple[Decision | Receipt, Callable[[Event], None] | None]
_UNSIGNED = "this run takes only signed decisions: give an approver's key with --key or JALON_KEY, or use the inbox"


class DecisionInbox:
    def __init__(self, activities: ActivityRunner) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._queue: deque[_Entry] = deque()
        self._judging = False
        self._overtaking: _Entry | None = None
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
            await workflow.wait_condition(
                lambda: not (self.empty or self._state.ended or self._queue[0] is self._overtaking)
            )
            self._judging = True
            events = await self._settle(self._queue[0])
            self._judging = False
            # The sender waits to see it in the journal, and no activity that would save it will follow.
            if self.empty and (not events or isinstance(events[0], Refused | Voted) or self._state.paused):
                await self._activities.flush()

    async def let_cancels_overtake(self) -> None:
        """Checking an edit may take long, and so may a child that judges a decision."""
        while True:
            await workflow.wait_condition(lambda: self._held_up_cancel() is not None)
            if not self._log.is_current("cancel-overtakes"):
                await workflow.wait_condition(lambda: not self._judging)
            elif cancel := self._held_up_cancel():
                self._overtaking = cancel  # while its signature is checked, it may come to the head of the queue
                await self._settle(cancel)
                self._overtaking = None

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
        arrived = workflow.now()
        taken = await self._verify(decision, gate)
        if isinstance(taken, Decided) and isinstance(taken.decision, Edit):
            return await self._judge_edit(taken.decision, taken.signatory, arrived)
        return [taken]

    async def _verify(self, decision: Decision, gate: Gate | None) -> Decided | Voted | Refused:
        """The run whose gate it is checks a signature. All else that reaches a child, its root has checked."""
        state, arrived = self._state, workflow.now()
        if not state.setup.approvers or (state.started.root and not gate):
            return Decided(decision=decision.model_copy(update={"signature": None}))
        if not (decision.signature or needs_signature(decision)):
            claimed = decision.by and f"{clip(decision.by, 180)} (unsigned)"
            return Decided(decision=decision.model_copy(update={"by": claimed}))
        if not (decision.signature and decision.id):  # its id keeps it from being sent twice
            return Refused(receipt=receipt_for(decision, _UNSIGNED))
        votes = tuple(vote.decision for vote in gate.voting.votes) if gate and gate.voting else ()
        try:
            found = await self._activities.execute(
                FIND_SENDERS, SendersInput(decision=decision, votes=votes), local=True
            )
        except PermanentFailure as error:
            return Refused(receipt=receipt_for(decision, f"its signature could not be checked: {error}"))
        if reason := found.refusal or refusal(state, decision, arrived):  # the run went on meanwhile
            return Refused(receipt=receipt_for(decision, reason))
        assert found.signatory
        return counted(state, decision, found.signatory, found.voters)

    async def _judge_edit(self, edit: Edit, who: Signatory | None, arrived: datetime) -> list[Event]:
        try:
            checked = await self._activities.execute(
                CHECK_EDIT, EditedPlan(plan=edit.plan, set=edit.set, gate=edit.gate)
            )
        except (PermanentFailure, Interrupted) as error:
            return [Refused(receipt=receipt_for(edit, str(error) or "the run was cancelled first"))]
        (change,) = checked.events
        assert isinstance(change, PlanRevised | CallsEdited)
        return [*after_edit(self._state, edit, change, arrived, who)]
