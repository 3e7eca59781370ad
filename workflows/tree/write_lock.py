"""The lock that a root holds for its tree, so that one run writes at a time and the root learns of every write."""

from collections.abc import Collection, Iterable

from temporalio import workflow

from ...core.contracts.calls import SETTLE, SettleInput
from ...core.contracts.tree import FIND_UNREPORTED, UnreportedInput, UnreportedWrites
from ...core.runs.calls import FinishedWrite, Outcome
from ...core.runs.events import ChildWrote, Undone
from ...core.tree.signals import SERIES_AFTER, SERIES_WRITES, Lock, Recall, TreeReply, Unlock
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
        self._series = False
        """The holder may make many writes before it reports any."""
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
                undone = [lock.write.call.key] if unlock.undid else unlock.undone
                self._record([unlock.write] if unlock.write else unlock.writes, undone)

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
        if request not in writers:
            return
        self._holder = request
        self._series = run != state.id and state.setup.version > 1 and len(state.writes.made) >= SERIES_AFTER
        self._channel.send(run, TreeReply(series=SERIES_WRITES if self._series else None), request)
        if self._series:
            await workflow.wait_condition(lambda: request not in writers or len(writers) > 1)
            if request in writers:
                self._channel.send(run, Recall(), request)

    def _record(self, writes: Iterable[FinishedWrite], undone: Collection[str]) -> None:
        """What a child did with the lock."""
        self._log.record(*(ChildWrote(write=write) for write in writes))
        made = self._state.writes.made if undone else ()
        positions = {write.outcome.key: position for position, write in enumerate(made)}
        for position in (positions[key] for key in undone if key in positions):
            write = self._state.writes.made[position]
            self._log.record(Undone(write=position, step=write.step, tool=write.tool))

    async def _settle_dead_holder(self, request: str, run: str, lock: Lock) -> None:
        """The dead run's write may still be under way on its worker, and may have to be undone."""
        found = UnreportedWrites()
        if self._series:
            found = await self._activities.execute(FIND_UNREPORTED, UnreportedInput(run=run, since=lock.since))
        writes = {write.key: write for write in found.finished}
        started = (Lock(write=each.write, has_undo=each.has_undo) for each in found.started)
        for doubt in {each.write.key: each for each in (lock, *started)}.values():
            if doubt.write.key not in writes and (write := await self._settled(run, doubt)):
                writes.setdefault(write.key, write)
        self._record(writes.values(), found.undone)
        del self._writers[request]
        self.settling = False

    async def _settled(self, run: str, lock: Lock) -> FinishedWrite | None:
        try:
            known = await self._activities.execute(SETTLE, SettleInput(write=lock.write, reason="its run died"))
            outcome = known.outcome if known.state in ("done", "unknown") else None
        except PermanentFailure as error:
            outcome = Outcome(status="unknown", error=str(error))
        return outcome and lock.finished(run, outcome)
