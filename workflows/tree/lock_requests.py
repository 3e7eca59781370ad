"""A run's side of its tree's write lock: asking for it, keeping it for a series of writes, and giving it back."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from temporalio import workflow

from ...core.contracts.calls import WriteInput
from ...core.runs.calls import FinishedWrite, Outcome
from ...core.tree.signals import Lock, Unlock
from ..engine.event_log import EventLog
from ..engine.failures import Interrupted, PermanentFailure
from .signal_channel import SignalChannel, new_id

_SERIES_SECONDS = 30
"""How long a series goes on while nobody else wants the lock, and how much longer once somebody does."""


@dataclass
class _Hold:
    """One request for the lock, and what has been done with it."""

    request: str = field(default_factory=new_id)
    left: int = 0
    """How many more writes it is good for."""
    series: bool = False
    recalled: bool = False
    writes: list[FinishedWrite] = field(default_factory=list[FinishedWrite])
    undone: list[str] = field(default_factory=list[str])

    def note(self, run: str, lock: Lock, outcome: Outcome) -> None:
        self.left -= 1
        self.writes += filter(None, [lock.finished(run, outcome)])
        if lock.write.undoes and outcome.status == "completed":
            self.undone.append(lock.write.call.key)

    def unlock(self) -> Unlock:
        if self.series:
            return Unlock(writes=tuple(self.writes), undone=tuple(self.undone))
        return Unlock(write=next(iter(self.writes), None), undid=bool(self.undone))


class LockRequests:
    def __init__(self, log: EventLog, channel: SignalChannel) -> None:
        self._log = log
        self._channel = channel
        self._holds: dict[str, _Hold] = {}
        self._kept: _Hold | None = None
        """Between two writes of a series."""
        self._timer: asyncio.Task[None] | None = None

    async def holding(self, write: WriteInput, make: Callable[[], Awaitable[Outcome]]) -> Outcome:
        state = self._log.state
        has_undo = not write.undoes and state.setup.tools[write.call.tool].has_undo
        lock = Lock(write=write, has_undo=has_undo, since=self._log.count)

        def too_late() -> bool:
            return state.stop is not None and not write.undoes

        hold, self._kept = self._kept, None
        hold = hold or await self._request(lock, too_late)
        outcome = Outcome(status="cancelled", error="the run stopped first")
        try:
            if hold.left > 0 and not too_late():
                if not write.undoes and (state.paused or state.guidance):
                    await self._log.checkpoint()
                outcome = await make()
        # Not `finally`, which also runs when a run is dropped from a worker's memory.
        except (PermanentFailure, Interrupted):
            self._unlock(hold)
            raise
        hold.note(state.id, lock, outcome)
        if hold.left > 0:
            self._kept = hold
        else:
            self._unlock(hold)
        return outcome

    def give_back(self) -> None:
        """Ends a series, so that the root knows of its writes."""
        if hold := self._kept:
            self._kept = None
            self._unlock(hold)

    def recall(self, request: str) -> None:
        if hold := self._holds.get(request):
            hold.recalled = True

    async def _request(self, lock: Lock, too_late: Callable[[], bool]) -> _Hold:
        hold = _Hold()
        self._holds[hold.request] = hold
        if grant := await self._channel.request(self._log.run.root, lock, too_late, hold.request):
            hold.left, hold.series = grant.series or 1, grant.series is not None
        if hold.series:
            self._timer = asyncio.create_task(self._end_in_time(hold))
        return hold

    def _unlock(self, hold: _Hold) -> None:
        hold.left = 0
        del self._holds[hold.request]
        self._channel.send(self._log.run.root, hold.unlock(), hold.request)

    async def _end_in_time(self, hold: _Hold) -> None:
        """A run that writes steadily keeps a lock that is wanted, or two such runs would trade it at every write."""
        with suppress(asyncio.TimeoutError):
            await workflow.wait_condition(lambda: hold.recalled or hold.left <= 0, timeout=_SERIES_SECONDS)
        for _ in range(_SERIES_SECONDS):
            if not hold.recalled or (left := hold.left) <= 0:
                break
            await workflow.sleep(1)
            if self._kept is hold and hold.left == left:
                break
        if self._kept is hold:
            self.give_back()
        hold.left = min(hold.left, 1)  # the write under way is the last
