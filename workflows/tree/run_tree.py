"""A run's place in its tree: the signals that it takes from the others, and what it reports to its root."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import count

from temporalio import workflow

from ...core.approvals.decisions import Receipt
from ...core.base.parcels import parcel_in
from ...core.contracts.calls import WriteInput
from ...core.contracts.tree import FIND_SENDERS, ChildInput, ChildResult, SendersInput
from ...core.kinds import Event
from ...core.runs.calls import Outcome
from ...core.runs.events import ChildSpent, Decided, Refused, Voted
from ...core.runs.tree_state import is_within
from ...core.tree.children import child_result
from ...core.tree.signals import (
    Decide,
    Join,
    Recall,
    Share,
    Shared,
    Steer,
    Tell,
    TreeReply,
    TreeSignal,
    read_tree_signal,
    refused,
)
from ..engine.activity_runner import ActivityRunner
from ..engine.decision_signals import DecisionInbox
from ..engine.failures import PermanentFailure
from ..engine.gates import Gates
from ..engine.payloads import payload
from .children import Children
from .lock_requests import LockRequests
from .root_coordinator import RootCoordinator
from .signal_channel import SignalChannel


class RunTree:
    def __init__(self, activities: ActivityRunner, inbox: DecisionInbox, gates: Gates) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._inbox = inbox
        self.channel = SignalChannel(activities, self._take)
        self.children = Children(activities, self.channel)
        self.root = RootCoordinator(activities, gates, self.channel)
        self.lock = LockRequests(activities.log, self.channel)
        self._early: list[list[bytes]] | None = []
        """The signals that came before the run had a state to judge them by."""
        self._received_at = 0
        self._spending: asyncio.Task[None] | None = None
        inbox.relay = self.root.relay
        activities.log.listeners.append(self._recorded)

    @property
    def is_child(self) -> bool:
        return self._log.run.root != self._log.run.id

    async def join(self, assignment: ChildInput) -> None:
        """Begins a child run."""
        self._log.run = assignment.assigned
        if assignment.whole:
            assignment = ChildInput.model_validate_json(await self._activities.unpack(assignment.whole))
        self._log.record(*assignment.events)
        self.listen()
        await self.channel.ask(assignment.assigned.root, Join(), lambda: self._state.stop)

    def listen(self) -> None:
        if (early := self._early) is None:
            return
        self._early = None
        for arguments in early:
            self._admit(arguments)
        if self.is_child:
            self._spending = asyncio.create_task(self._tell_spend())

    def receive(self, arguments: list[bytes]) -> None:
        self._received_at = workflow.info().get_current_history_length()
        self._admit(arguments) if self._early is None else self._early.append(arguments)

    def _admit(self, arguments: list[bytes]) -> None:
        unchecked = self._state.setup.version == 1 and not self.channel.unverified
        if self._state.ended or (unchecked and not self._comes_as_parcel(arguments)):
            return self._read(arguments, None)
        self.channel.unverified.append(arguments)
        if len(self.channel.unverified) == 1:
            self.channel.start_task(self._verify_senders())

    async def _verify_senders(self) -> None:
        """Anyone can send a signal, and claim anything in it. Only the history says which workflow really sent one."""
        while batch := list(self.channel.unverified):
            wanted = SendersInput(signals=len(batch), up_to_event=self._received_at)
            try:
                senders = (await self._activities.execute(FIND_SENDERS, wanted, local=True)).senders
            except PermanentFailure as error:  # to drop a signal that may be real could leave the tree waiting for ever
                senders = ("",) * len(batch)
                self._log.stop("failed", f"the senders of its tree's signals cannot be found: {error}")
            for arguments, sender in zip(batch, senders, strict=True):
                self._read(await self._unpacked(arguments, sender), sender)
            del self.channel.unverified[: len(batch)]

    def _comes_as_parcel(self, arguments: list[bytes]) -> bool:
        return parcel_in(b",".join(arguments)) is not None

    async def _unpacked(self, arguments: list[bytes], sender: str) -> list[bytes]:
        """A parcel from outside the tree, or one that cannot be read, is refused as malformed."""
        if self._comes_as_parcel(arguments) and is_within(sender, self._log.run.root):
            with suppress(PermanentFailure):
                return [await self._activities.whole(arguments[0])]
        return arguments

    def _read(self, arguments: list[bytes], sender: str | None) -> None:
        if not self._state.ended:
            signal = read_tree_signal(self._log.run, self._state, arguments, sender)
            self._inbox.take(signal) if isinstance(signal, Receipt) else self._take(signal)

    async def with_write_lock(self, write: WriteInput, make: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Makes a write while no other run of the tree does, and sees that the root knows of it."""
        if not self.is_child and self.channel.idle:
            return await make()
        return await self.lock.holding(write, make)

    async def account(self) -> ChildResult:
        """What a child that has ended returns to its parent."""
        result = child_result(self._state)
        if not self._activities.too_large(payload(result)):
            return result
        brief = result.ending.model_copy(update={"usage": (), "reused": ()})
        return result.model_copy(update={"ending": brief, "whole": await self._activities.pack(result.ending)})

    def _take(self, signal: TreeSignal) -> None:
        match signal.body:
            case TreeReply() as reply:
                # A grant of the lock may cross the word that it is no longer wanted.
                if not self.channel.take_reply(signal, reply) and not self.is_child and signal.sender != self._state.id:
                    self._inbox.take(refused("nothing was asked of its sender"))
            case Decide(decision=decision):
                self._inbox.take(decision, partial(self._answer, signal))
            case Steer(decision=decision):
                self._inbox.take(decision, lambda _: None)
            case Recall():
                self.lock.recall(signal.id)
            case Tell(told=told):
                self._log.record(told)
            case _:
                self.root.take(signal)

    def _answer(self, signal: TreeSignal, event: Event) -> None:
        assert isinstance(event, Decided | Voted | Refused)
        self.channel.send(signal.sender, TreeReply(events=(event,)), signal.id)

    def _recorded(self, event: Event) -> None:
        if not self.is_child:
            self.root.follow(event)
        elif isinstance(event, Shared):
            self.lock.give_back()
            self.channel.send(self._log.run.root, Share(event=event))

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
            self.channel.send(self._log.run.root, Share(event=ChildSpent(child=state.id, spent=told)))
