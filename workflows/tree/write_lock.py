"""The lock that a root holds for its tree, so that one run writes at a time and the root learns of every write."""

from temporalio import workflow

from ...core.contracts.calls import SETTLE, SettleInput
from ...core.runs.calls import Outcome
from ...core.runs.events import ChildWrote, Undone
from ...core.tree.signals import Lock, TreeReply, Unlock
from ..engine.activity_runner import ActivityRunner
from ..engine.failures import PermanentFailure
from .signal_channel import SignalChannel


class WriteLock:
    def __init__(self, activities: ActivityRunner, channel: SignalChannel) -> None:
        self._activities = activities
        self._log = activities.log
        self._state = activities.log.state
        self._channel = channel
        self._writers: dict[str, tuple[str, Lock]] = {}
        """The requests for the lock in order, each with its run. Only the first may have it."""
        self._holder: str | None = None
        self.settling = False
        """The holder has died, and what became of its write is not in the record yet."""

    def request(self, request: str, run: str, lock: Lock) -> None:
        if request not in self._writers:
            self._writers[request] = run, lock
            self._channel.start_task(self._grant(request, run, lock))

    def release(self, request: str, run: str, unlock: Unlock) -> None:
        if request in self._writers and self._writers[request][0] == run:
            _, lock = self._writers.pop(request)
            if run != self._state.id:
                self._record_write(lock, unlock)

    def release_dead(self, run: str) -> None:
        for request, (writer, lock) in list(self._writers.items()):
            if writer == run and request != self._holder:
                del self._writers[request]
            elif writer == run and not self.settling:
                self.settling = True
                self._channel.start_task(self._settle_dead_holder(request, run, lock))

    async def _grant(self, request: str, run: str, lock: Lock) -> None:
        state, writers = self._state, self._writers

        def due() -> bool:
            return next(iter(writers)) == request and (
                lock.write.undoes is not None or not (state.paused or state.stop)
            )

        while request in writers and not due():  # others wake on the same change, and may act first
            await workflow.wait_condition(lambda: request not in writers or due())
        if request in writers:
            self._holder = request
            self._channel.send(run, TreeReply(), request)

    def _record_write(self, lock: Lock, unlock: Unlock) -> None:
        """What a child did with the lock."""
        if unlock.write:
            self._log.record(ChildWrote(write=unlock.write))
        for position, write in enumerate(self._state.writes.made if unlock.undid else ()):
            if write.outcome.key == lock.write.call.key:
                self._log.record(Undone(write=position, step=write.step, tool=write.tool))

    async def _settle_dead_holder(self, request: str, run: str, lock: Lock) -> None:
        """The dead run's write may still be under way on its worker, and may have to be undone."""
        try:
            known = await self._activities.execute(SETTLE, SettleInput(write=lock.write, reason="its run died"))
            outcome = known.outcome if known.state in ("done", "unknown") else None
        except PermanentFailure as error:
            outcome = Outcome(status="unknown", error=str(error))
        if write := outcome and lock.finished(run, outcome):
            self._log.record(ChildWrote(write=write))
        del self._writers[request]
        self.settling = False
