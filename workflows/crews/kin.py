"""A run's place in its tree: what it hears from the others, and what it owes them."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count

from temporalio import workflow

from ...core.contracts.calls import Write
from ...core.contracts.crews import Assignment
from ...core.crews.notes import Decide, Join, Lock, Note, Reply, Share, Shared, Steer, Tell, Unlock, read_note, refused
from ...core.runs.calls import Outcome
from ...core.runs.decisions import Receipt
from ...core.runs.events import ChildSpent, Decided, Event, Refused
from ..chronicle import Broken, Chronicle, Interrupted
from ..desk import Desk
from .children import Children
from .hub import Hub
from .line import Line, new_id


class Kin:
    def __init__(self, chronicle: Chronicle, desk: Desk) -> None:
        self._chronicle = chronicle
        self._state = chronicle.state
        self._desk = desk
        self.line = Line(chronicle, self._take)
        self.children = Children(chronicle, self.line)
        self._hub = Hub(chronicle, desk, self.line)
        self._early: list[list[bytes]] | None = []
        """The signals that came before the run had a state to judge them by."""
        self._spending: asyncio.Task[None] | None = None
        desk.relay = self._hub.relay
        chronicle.listeners.append(self._recorded)

    @property
    def is_child(self) -> bool:
        return self._chronicle.run.root != self._chronicle.run.id

    async def join(self, assignment: Assignment) -> None:
        """Begins a child run."""
        self._chronicle.run = assignment.assigned
        self._chronicle.record(*assignment.events)
        self.listen()
        await self.line.ask(assignment.assigned.root, Join(), lambda: self._state.stop)

    def listen(self) -> None:
        if (early := self._early) is None:
            return
        self._early = None
        for arguments in early:
            self.receive(arguments)
        if self.is_child:
            self._spending = asyncio.create_task(self._tell_spend())

    def receive(self, arguments: list[bytes]) -> None:
        """Acts at once: a child's last notes must count before its end does, which may arrive with them."""
        if self._early is not None:
            self._early.append(arguments)
        elif not self._state.ended:
            note = read_note(self._chronicle.run, self._state, arguments)
            self._desk.take(note) if isinstance(note, Receipt) else self._take(note)

    async def alone(self, write: Write, make: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Makes a write while no other run of the tree does, and sees that the root knows of it."""
        state, root = self._state, self._chronicle.run.root
        if not self.is_child and self.line.quiet:
            return await make()
        request = new_id()
        lock = Lock(write=write, has_undo=not write.undoes and state.setup.tools[write.call.tool].has_undo)

        def too_late() -> bool:
            return state.stop is not None and not write.undoes

        outcome = Outcome(status="cancelled", error="the run stopped first")
        try:
            if await self.line.ask(root, lock, too_late, request) and not too_late():
                if not write.undoes and (state.paused or state.guidance):
                    await self._desk.checkpoint()
                outcome = await make()
        except (Broken, Interrupted):  # not `finally`, which also runs when a run is dropped from a worker's memory
            self.line.send(root, Unlock(), request)
            raise
        undid = write.undoes is not None and outcome.status == "completed"
        self.line.send(root, Unlock(write=lock.finished(state.id, outcome), undid=undid), request)
        return outcome

    def _take(self, note: Note) -> None:
        match note.body:
            case Reply() as reply:
                # A grant of the lock may cross the word that it is no longer wanted.
                if not self.line.hear(note, reply) and not self.is_child and note.sender != self._state.id:
                    self._desk.take(refused("nothing was asked of its sender"))
            case Decide(decision=decision):
                self._desk.take(decision, partial(self._answer, note))
            case Steer(decision=decision):
                self._desk.take(decision, lambda _: None)
            case Tell(told=told):
                self._chronicle.record(told)
            case _:
                self._hub.take(note)

    def _answer(self, note: Note, event: Event) -> None:
        assert isinstance(event, Decided | Refused)
        self.line.send(note.sender, Reply(events=(event,)), note.id)

    def _recorded(self, event: Event) -> None:
        if not self.is_child:
            self._hub.follow(event)
        elif isinstance(event, Shared):
            self.line.send(self._chronicle.run.root, Share(event=event))

    async def _tell_spend(self) -> None:
        """Ever less often, since the root's history cannot be cut short while a child is at work."""
        state = self._state
        told = dict(state.ledger.used)
        for times in count():
            await workflow.wait_condition(lambda: state.ledger.used != told)
            await workflow.sleep(max(1, times / 5))
            if state.stop:
                return
            told.update(state.ledger.used)
            self.line.send(self._chronicle.run.root, Share(event=ChildSpent(child=state.id, spent=told)))
