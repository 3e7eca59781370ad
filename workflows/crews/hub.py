"""What a root does for its tree: it shows the gates, lends the write lock and carries the mail."""

from contextlib import suppress

from temporalio import workflow

from ...core.contracts.calls import SETTLE, Doubt
from ...core.crews.events import Messaged
from ...core.crews.notes import Decide, Join, Lock, Note, Reply, Share, Tell, Unlock, heard
from ...core.crews.tree import is_within
from ...core.runs.calls import Outcome
from ...core.runs.decisions import GateDecision
from ...core.runs.events import ChildEnded, ChildWrote, Event, GateClosed, GateOpened, Undone
from ...core.runs.gates import Gate
from ..chronicle import Broken, Chronicle, Interrupted
from ..desk import Desk
from .line import Line


class Hub:
    """Its memory need not outlast an execution: a root continues as new only once its children have ended."""

    def __init__(self, chronicle: Chronicle, desk: Desk, line: Line) -> None:
        self._chronicle = chronicle
        self._state = chronicle.state
        self._desk = desk
        self._line = line
        self._joined: list[str] = []
        self._writers: dict[str, tuple[str, Lock]] = {}
        """The requests for the write lock in order, each with its run. Only the first may have it."""
        self._holder: str | None = None

    def take(self, note: Note) -> None:
        state, sender = self._state, note.sender
        match note.body:
            case Join():
                self._joined.append(sender)
                mail = state.tree.mail(state.tree.children[sender].start.agent)
                self._line.send(sender, Reply(events=tuple(map(heard, mail))), note.id)
            case Lock() as lock if note.id not in self._writers:
                self._writers[note.id] = sender, lock
                self._line.errand(self._lend(note.id, sender, lock))
            case Unlock() as unlock if note.id in self._writers and self._writers[note.id][0] == sender:
                _, lock = self._writers.pop(note.id)
                if sender != state.id:
                    self._remember(lock, unlock)
            case Share(event=GateOpened(gate=gate)):
                self._line.errand(self._mind(self._desk.show(gate)))
            case Share(event=event) if not (isinstance(event, GateClosed) and event.gate in state.closed):
                self._chronicle.record(event)
            case _:
                pass

    def follow(self, event: Event) -> None:
        """Acts on what the root has just recorded."""
        if isinstance(event, ChildEnded):
            self._clear_up(event.child)
        elif isinstance(event, Messaged) and event.recipient is None:
            self._broadcast(event)

    async def relay(self, gate: Gate, decision: GateDecision) -> bool:
        """The child judges it, since only the child can tell whether an edit fits. False if it never did."""
        return await self._line.ask(gate.run, Decide(decision=decision), lambda: not self._state.tree.is_live(gate.run))

    async def _mind(self, gate: Gate) -> None:
        with suppress(Interrupted, Broken):
            await self._chronicle.flush()
            await self._desk.wait_at(gate, unless=lambda: gate.id not in self._state.gates)

    async def _lend(self, request: str, run: str, lock: Lock) -> None:
        state, writers = self._state, self._writers

        def due() -> bool:
            return next(iter(writers)) == request and (
                lock.write.undoes is not None or not (state.paused or state.stop)
            )

        while request in writers and not due():  # others wake on the same change, and may act first
            await workflow.wait_condition(lambda: request not in writers or due())
        if request in writers:
            self._holder = request
            self._line.send(run, Reply(), request)

    def _remember(self, lock: Lock, unlock: Unlock) -> None:
        """What a child did with the lock."""
        if unlock.write:
            self._chronicle.record(ChildWrote(write=unlock.write))
        for position, write in enumerate(self._state.writes if unlock.undid else ()):
            if write.outcome.key == lock.write.call.key:
                self._chronicle.record(Undone(write=position, step=write.step, tool=write.tool))

    def _broadcast(self, message: Messaged) -> None:
        state = self._state
        for run in self._joined:
            if state.tree.children[run].start.agent != message.sender:
                self._line.send(run, Tell(told=heard(message)))
        if state.board is None and state.setup.agent != message.sender:
            self._chronicle.record(heard(message))

    def _clear_up(self, run: str) -> None:
        """A run that died leaves its children, its gates and its lock behind. Temporal terminates the first."""
        state = self._state
        self._joined = [each for each in self._joined if each != run]
        for child in state.tree.under(run):
            if not child.end:
                self._chronicle.record(ChildEnded(child=child.start.child, status="failed", reason="its parent died"))
        for gate in list(state.gates.values()):
            if is_within(gate.run, run):
                self._chronicle.record(GateClosed(gate=gate.id, how="withdrawn"))
        for request, (writer, lock) in list(self._writers.items()):
            if writer == run and request == self._holder:
                self._line.errand(self._inquest(request, run, lock))
            elif writer == run:
                del self._writers[request]

    async def _inquest(self, request: str, run: str, lock: Lock) -> None:
        """The dead run's write may still be under way on its worker, and may have to be undone."""
        try:
            known = await self._chronicle.perform(SETTLE, Doubt(write=lock.write, reason="its run died"))
            outcome = known.outcome if known.state in ("done", "unknown") else None
        except Broken as error:
            outcome = Outcome(status="unknown", error=str(error))
        if write := outcome and lock.finished(run, outcome):
            self._chronicle.record(ChildWrote(write=write))
        del self._writers[request]
