"""Where a run meets people: it opens gates, and takes their decisions one at a time."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from temporalio import workflow

from ..core.contracts.operations import CHECK_EDIT, EditedPlan
from ..core.runs.decisions import Decision, Edit, GateDecision, Receipt, read_decision, receipt_for
from ..core.runs.events import Approved, Decided, Event, GateClosed, GateOpened, PlanRevised, Refused
from ..core.runs.gates import Gate
from ..core.runs.refusals import refusal
from .chronicle import Broken, Chronicle, Interrupted


class Desk:
    def __init__(self, chronicle: Chronicle) -> None:
        self._chronicle = chronicle
        self._state = chronicle.state
        self._inbox: deque[tuple[Decision | Receipt, Callable[[Event], None] | None]] = deque()
        self.relay: Callable[[Gate, GateDecision], Awaitable[bool]] | None = None
        """Has a child judge a decision at one of its gates, and records what came of it."""

    @property
    def clear(self) -> bool:
        return not self._inbox

    def receive(self, signal: str, arguments: list[bytes]) -> None:
        self.take(read_decision(signal, arguments))

    def take(self, decision: Decision | Receipt, judged: Callable[[Event], None] | None = None) -> None:
        """A child run takes only what comes with `judged`, which is told the outcome. People decide at the root."""
        self._inbox.append((decision, judged))

    async def serve(self) -> None:
        while True:
            await workflow.wait_condition(lambda: not self.clear and not self._state.ended)
            decision, judged = self._inbox[0]
            if (root := self._state.started.root) and not (judged or isinstance(decision, Receipt)):
                decision = receipt_for(decision, f'this run is a part of "{root}": send decisions to that run')
            events = await self._judge(decision)
            self._chronicle.record(*events)
            self._inbox.popleft()
            if judged:
                judged(events[0])
            # The sender waits to see it in the journal, and nothing that it could ride on will follow.
            if self.clear and (not events or isinstance(events[0], Refused) or self._state.paused):
                await self._chronicle.flush()

    @property
    def interrupted(self) -> bool:
        """The steps in hand will not go on as they were planned."""
        state = self._state
        return bool(state.stop or state.guidance or state.failure) or self._chronicle.weary

    async def checkpoint(self) -> None:
        """Passed before anything new starts. It holds a paused run."""
        if self._state.paused:
            await workflow.wait_condition(lambda: not self._state.paused or self.interrupted)
        if self.interrupted:
            raise Interrupted

    async def ask(self, gate: Gate, unless: Callable[[], bool] | None = None) -> tuple[Gate, GateDecision]:
        """Waits at a gate. Asked again at the same place, it goes back to the same gate, or to its answer."""
        state, place = self._state, (gate.run, gate.place)
        if place not in state.answers:
            if not (shown := state.gate_at(*place)):
                shown = self.show(gate.numbered(len(state.gates) + len(state.closed)))
                await self._chronicle.flush()
            await self.wait_at(shown, unless or (lambda: self.interrupted))
        if place not in state.answers:
            raise Interrupted
        return state.answers[place]

    def show(self, gate: Gate) -> Gate:
        """Opens a gate. Only a root lets one expire, since only a root knows of a decision that was sent in time."""
        state = self._state
        timeout = gate.kind != "unknown_write" and not state.started.root and state.setup.options.gate_timeout
        gate = gate.model_copy(update={"expires_at": workflow.now() + timeout if timeout else None})
        self._chronicle.record(GateOpened(gate=gate))
        return gate

    async def wait_at(self, gate: Gate, unless: Callable[[], bool]) -> None:
        def over() -> bool:
            return (gate.run, gate.place) in self._state.answers or unless()

        timeout = gate.expires_at and max((gate.expires_at - workflow.now()).total_seconds(), 0.001)
        with suppress(asyncio.TimeoutError):
            await workflow.wait_condition(over, timeout=timeout)
        if not over():
            await self._expire(gate)

    def withdraw(self, place: str | None = None) -> None:
        """Closes this run's own gates, which nothing waits at any more."""
        for gate in list(self._state.gates.values()):
            if gate.run == self._state.id and place in (None, gate.place):
                self._chronicle.record(GateClosed(gate=gate.id, how="settled" if place else "withdrawn"))

    async def _expire(self, gate: Gate) -> None:
        await workflow.wait_condition(lambda: self.clear)  # a decision sent in time may still be waiting its turn
        if gate.id in self._state.gates:
            self._chronicle.record(GateClosed(gate=gate.id, how="expired"))
            self._chronicle.stop("expired", f"nobody answered the {gate.kind} gate in time (`gate_timeout`)")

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
            (revision,) = (await self._chronicle.perform(CHECK_EDIT, EditedPlan(plan=edit.plan))).events
        except Broken as error:
            return [Refused(receipt=receipt_for(edit, str(error)))]
        if reason := refusal(self._state, edit, arrived):  # the run went on while the plan was being checked
            return [Refused(receipt=receipt_for(edit, reason))]
        assert isinstance(revision, PlanRevised)
        decided = Decided(decision=edit.model_copy(update={"plan": revision.outline.plan.placeholder()}))
        return [decided, revision, Approved(gate=edit.gate, by=edit.by)]
