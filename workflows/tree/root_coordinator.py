"""What a root does for its tree: it opens the gates, grants the write lock, lists writes and passes on broadcasts."""

from contextlib import suppress

from temporalio import workflow

from ...core.approvals.decisions import GateDecision
from ...core.approvals.gates import Gate
from ...core.kinds import Event
from ...core.runs.events import ChildEnded, GateClosed, GateOpened, Messaged, WritesHandedOver
from ...core.runs.tree_state import is_within
from ...core.tree.signals import (
    WRITES_PER_PAGE,
    Decide,
    Join,
    ListWrites,
    Lock,
    Share,
    Tell,
    TreeReply,
    TreeSignal,
    Unlock,
    heard,
)
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import Interrupted, PermanentFailure
from ..engine.gates import Gates
from .signal_channel import SignalChannel
from .write_lock import WriteLock


class RootCoordinator:
    """Its memory need not outlast an execution: a root continues as new only once its children have ended."""

    def __init__(self, activities: ActivityRunner, gates: Gates, channel: SignalChannel) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._gates = gates
        self._channel = channel
        self._joined: list[str] = []
        self._write_lock = WriteLock(activities, channel)

    def take(self, signal: TreeSignal) -> None:
        state, sender = self._state, signal.sender
        match signal.body:
            case Join():
                self._joined.append(sender)
                mail = state.tree.mail(state.tree.children[sender].start.agent)
                self._channel.send(sender, TreeReply(events=tuple(map(heard, mail))), signal.id)
            case Lock() as lock:
                self._write_lock.request(signal.id, sender, lock)
            case Unlock() as unlock:
                self._write_lock.release(signal.id, sender, unlock)
            case ListWrites() as wanted:
                self._clean_up_after(wanted.child)
                self._channel.start_task(self._list_writes(signal, wanted))
            case Share(event=GateOpened(gate=gate)):
                self._channel.start_task(self._watch_gate(self._gates.open(gate)))
            case Share(event=event) if not (isinstance(event, GateClosed) and event.gate in state.closed):
                self._log.record(event)
            case _:
                pass

    def follow(self, event: Event) -> None:
        """Acts on what the root has just recorded."""
        if isinstance(event, ChildEnded):
            self._clean_up_after(event.child)
        elif isinstance(event, Messaged) and event.recipient is None:
            self._broadcast(event)

    async def relay(self, gate: Gate, decision: GateDecision) -> bool:
        """The child judges it, since only the child can tell whether an edit fits. False if it never did."""
        return await self._channel.ask(
            gate.run, Decide(decision=decision), lambda: not self._state.tree.is_live(gate.run)
        )

    async def _watch_gate(self, gate: Gate) -> None:
        with suppress(Interrupted, PermanentFailure):
            await self._activities.flush()
            await self._gates.wait_at(gate, unless=lambda: gate.id not in self._state.gates)

    async def writes_recorded(self) -> None:
        """Returns once the record has the write that a run was making when it died."""
        if self._write_lock.settling and self._log.is_current("wait-for-a-dead-writer"):
            await workflow.wait_condition(lambda: not self._write_lock.settling)

    async def _list_writes(self, signal: TreeSignal, wanted: ListWrites) -> None:
        await self.writes_recorded()
        page = self._state.writes.under([wanted.child])[wanted.start :][:WRITES_PER_PAGE]
        handed = WritesHandedOver(child=wanted.child, writes=tuple(write.light() for write in page))
        self._channel.send(signal.sender, TreeReply(events=(handed,) if page else ()), signal.id)

    def _broadcast(self, message: Messaged) -> None:
        state = self._state
        for run in self._joined:
            if state.tree.children[run].start.agent != message.sender:
                self._channel.send(run, Tell(told=heard(message)))
        if state.started.kind != "crew" and state.setup.agent != message.sender:
            self._log.record(heard(message))

    def _clean_up_after(self, run: str) -> None:
        """A run that died leaves its children, its gates and its lock behind. Temporal terminates the first."""
        state = self._state
        self._joined = [each for each in self._joined if each != run]
        for child in state.tree.under(run):
            if not child.end:
                self._log.record(ChildEnded(child=child.start.child, status="failed", reason="its parent died"))
        for gate in list(state.gates.values()):
            if is_within(gate.run, run):
                self._log.record(GateClosed(gate=gate.id, how="withdrawn"))
        self._write_lock.release_dead(run)
