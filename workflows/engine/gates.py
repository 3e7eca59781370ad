"""Opening a gate, waiting at it, and closing it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from temporalio import workflow

from ...core.approvals.decisions import GateDecision
from ...core.approvals.gates import Gate
from ...core.approvals.refusals import at_deadline, voting_at
from ...core.contracts.activities import FIND_FORGOTTEN, Nothing
from ...core.runs.events import GateClosed, GateOpened
from .activity_runner import ActivityRunner
from .decision_signals import DecisionInbox
from .failures import Interrupted, PermanentFailure


class Gates:
    def __init__(self, activities: ActivityRunner, inbox: DecisionInbox) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._inbox = inbox
        self._seed = workflow.random_seed()
        """A reset gives a workflow a new one, and nothing else does."""

    async def follow_resets(self) -> None:
        """Learns what a reset made the run forget, so that its gates can say what is written already."""
        while True:
            await workflow.wait_condition(lambda: self._was_reset)
            seed = workflow.random_seed()
            with suppress(PermanentFailure):  # the store's claims keep a write from being repeated all the same
                found = await self._activities.execute(FIND_FORGOTTEN, Nothing(), local=True)
                self._log.record(*() if self._state.ended else found.events)
            self._seed = seed

    @property
    def _was_reset(self) -> bool:
        return self._state.setup.version > 1 and workflow.random_seed() != self._seed

    async def ask(self, gate: Gate, unless: Callable[[], bool] | None = None) -> tuple[Gate, GateDecision]:
        """Waits at a gate. Asked again at the same place, it goes back to the same gate, or to its answer."""
        state, place = self._state, (gate.run, gate.place)
        if self._was_reset:
            await workflow.wait_condition(lambda: not self._was_reset)
        if place not in state.answers:
            if not (shown := state.gate_at(*place)):
                gate = gate.model_copy(update={"voting": voting_at(state, gate)})
                salt = workflow.uuid4().hex if gate.voting else None
                shown = self.open(gate.numbered(len(state.gates) + len(state.closed), salt))
                await self._activities.flush()
            await self.wait_at(shown, unless or (lambda: self._log.interrupted))
        if place not in state.answers:
            raise Interrupted
        return state.answers[place]

    def open(self, gate: Gate) -> Gate:
        """Opens a gate. Only a root lets one expire, since only a root knows of a decision that was sent in time."""
        state = self._state
        timeout = gate.kind != "unknown_write" and not state.started.root and state.setup.options.gate_timeout
        gate = gate.model_copy(update={"expires_at": workflow.now() + timeout if timeout else None})
        self._log.record(GateOpened(gate=gate))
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
                self._log.record(GateClosed(gate=gate.id, how="settled" if place else "withdrawn"))

    async def _expire(self, gate: Gate) -> None:
        def closing() -> list[GateClosed] | None:
            return at_deadline(self._state, gate, all_judged=self._inbox.empty)

        events = None
        while events is None:
            await workflow.wait_condition(lambda: closing() is not None)
            events = closing()
        if events:
            self._log.record(*events)
            self._log.stop("expired", f"nobody answered the {gate.kind} gate in time (`gate_timeout`)")
