"""A run's events: folded into its state at once, and carried to its journal by the activities that it runs anyway."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate, takewhile

from pydantic_core import from_json
from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import CancelledError, FailureError

from ..core.budget import COUNTED, Dimension
from ..core.contracts.operations import RECALL, RECORD, SEAL, Envelope, Nothing, Operation, Page, Result, Sealing, Task
from ..core.contracts.workflows import Continuation, RunRef
from ..core.data import clip
from ..core.journal import Batch
from ..core.limits import KB, PAYLOAD_BYTES
from ..core.runs.events import Event, Final, Stopping, journalled, read_event
from ..core.runs.state import RunState
from .dispatch import Broken, Interrupted, Outage, start, trouble_of

__all__ = ["Broken", "Chronicle", "Interrupted"]

_IDLE_SECONDS = 0.25
"""How long events wait for an activity to ride on."""
_LONGEST_PAUSE = 60
_SAFE_SHARE = 2 / 3
"""Of a workflow task's timeout. At four fifths, the SDK ends the task and asks for another."""


class Chronicle:
    def __init__(self, run: RunRef) -> None:
        self.run = run
        self.state = RunState(run.id)
        self.notice: str | None = None
        """Why the run cannot go on, when that cannot be recorded."""
        self.listeners: list[Callable[[Event], None]] = []
        self._lent: set[str] = set()
        self._flushing = asyncio.Lock()
        self._generation = 0
        self._kept = 0
        """How many events the journal is known to have."""
        self._sent = 0
        """How many it will have when the activities in flight are done."""
        self._unkept: list[bytes] = []
        self._abandonable: list[asyncio.Task[RawValue]] = []
        self._local_calls = 0
        self._local_bytes = 0
        self._inherited_bytes = 0
        self._first_task = workflow.info().get_current_history_length(), workflow.time()

    @property
    def count(self) -> int:
        return self._kept + len(self._unkept)

    @property
    def flushed(self) -> bool:
        return not self._unkept

    @property
    def can_leave(self) -> bool:
        """The execution may close: the journal has every event or, if the run goes on, the rest can go with it."""
        return self.flushed or (not self.state.ended and sum(map(len, self._unkept)) <= PAYLOAD_BYTES)

    @property
    def busy(self) -> bool:
        """With something brief, after which the state will have moved on."""
        return self._flushing.locked() or self._local_calls > 0

    def record(self, *events: Event) -> None:
        at = {"at": workflow.now().isoformat()}
        for event in events:
            event = event.model_copy(update=at)
            self.state.apply(event)
            self._unkept.append(journalled(event).wire())
            for listener in self.listeners:
                listener(event)
        if self.cancelled:
            for handle in self._abandonable:
                handle.cancel()

    def stop(self, status: Final, reason: str | None = None, exhausted: Dimension | None = None) -> None:
        """The first reason to stop stands."""
        if not self.state.stop:
            undo = status in ("failed", "exhausted") and self.state.setup.options.on_failure == "undo"
            self.record(Stopping(status=status, reason=reason and clip(reason, 8_000), exhausted=exhausted, undo=undo))

    def exhaust(self, dimension: Dimension) -> Interrupted:
        self._lent = set(self.state.ledger.leases if dimension in COUNTED else ())
        if not self._lent:
            self.stop("exhausted", self.state.ledger.explain(dimension), dimension)
        return Interrupted()

    @property
    def starved(self) -> bool:
        """Its own share has run out, and it waits for a child to give back what it did not use."""
        return bool(self._lent) and self._lent <= self.state.ledger.leases.keys() and not self.state.stop

    def afford(self, *dimensions: Dimension) -> None:
        if lacking := self.state.ledger.lacks(*dimensions):
            raise self.exhaust(lacking)

    @property
    def cancelled(self) -> bool:
        return self.state.stop is not None and self.state.stop.status == "cancelled"

    @property
    def weary(self) -> bool:
        """The history is long, and not merely from reading the journal back."""
        info = workflow.info()
        return info.is_continue_as_new_suggested() and info.get_current_history_size() > self._inherited_bytes * 1.25

    async def perform(
        self, operation: Operation[Task, Result], task: Task, summary: str | None = None, *, local: bool = False
    ) -> Result:
        """Raises Broken. While the store is out of reach it waits, for as long as that takes."""
        if operation.journalled and self._batch_size() < len(self._unkept):
            await self.flush()
        # The results of local activities reach the server together, in one message of limited size.
        local = local and self._local_bytes < PAYLOAD_BYTES
        pause, waited = 0.5, False
        try:
            while True:
                try:
                    return operation.gives.model_validate_json(await self._send(operation, task, summary, local))
                except Outage as outage:
                    self.notice, waited, local = f"waiting for the store: {outage}", True, False
                    await workflow.sleep(pause := min(pause * 1.5, _LONGEST_PAUSE))
        finally:
            self.notice = None if waited else self.notice

    async def abandoned_on_cancel(self, handle: asyncio.Task[RawValue]) -> RawValue:
        self._abandonable.append(handle)
        try:
            return await handle
        except asyncio.CancelledError:
            if self.cancelled:
                raise Interrupted from None
            raise
        finally:
            self._abandonable.remove(handle)

    async def flush(self) -> None:
        goal = self.count
        async with self._flushing:
            while self._kept < goal:
                await self.perform(RECORD, Nothing())

    async def seal(self) -> None:
        """Journals a run that has ended within its first workflow task, without a round trip to the server.

        If that task is lost, the run begins again, and its first activity finds this ending.
        """
        if self._kept or self._sent or self._batch_size() < len(self._unkept):
            return
        (length, began), info = self._first_task, workflow.info()
        # A replay may see another length, so the activity is told of it, and no command depends on it.
        seconds = _SAFE_SHARE * info.task_timeout.total_seconds()
        deadline = began + seconds if info.get_current_history_length() == length else 0
        with suppress(Broken, Outage):
            answer = await self._send(SEAL, Sealing(batch=self._batch(), deadline=deadline), None, local=True)
            if SEAL.gives.model_validate_json(answer).done:
                self._acknowledge(self.count)

    async def flush_when_idle(self) -> None:
        def stranded() -> bool:
            return self._sent < self.count and not self._local_calls

        while True:
            await workflow.wait_condition(stranded)
            if stranded():  # they may have found a ride since
                await workflow.sleep(_IDLE_SECONDS)
            if stranded():
                await self.flush()

    def continuation(self) -> Continuation:
        unkept = tuple(map(from_json, self._unkept))
        return Continuation(continued=self.run, generation=self._generation + 1, events=self._kept, unkept=unkept)

    async def recall(self, continuation: Continuation) -> None:
        """Folds the journal that earlier executions wrote."""
        self.run, self._generation = continuation.continued, continuation.generation
        events: list[Event] = []
        while len(events) < continuation.events:
            events += (await self.perform(RECALL, Page(start=len(events)))).events
        self.take_over(events[: continuation.events], [*map(read_event, continuation.unkept)])
        self._inherited_bytes = workflow.info().get_current_history_size() + 16 * KB

    def take_over(self, kept: Sequence[Event], unkept: Sequence[Event] = ()) -> None:
        for event in (*kept, *unkept):
            self.state.apply(event)
        self._unkept = [event.wire() for event in unkept]
        self._kept = self._sent = len(kept)

    async def _send(self, operation: Operation[Task, Result], task: Task, summary: str | None, local: bool) -> bytes:
        if operation.abandonable and self.cancelled:
            raise Interrupted
        # A local activity may run in a workflow task that is then lost, with events that never came to be.
        vacant = not local and self._sent <= self._kept and not self.flushed
        batch = self._batch() if self.count and (vacant or operation.journalled or operation is RECORD) else None
        envelope = Envelope(run=self.run, execution=workflow.info().run_id, batch=batch)
        handle = start(operation, task, envelope, summary, local)
        carried = batch.start + len(batch.events) if batch else 0
        self._sent, self._local_calls = max(self._sent, carried), self._local_calls + local
        try:
            result = await (self.abandoned_on_cancel(handle) if operation.abandonable and not local else handle)
        except FailureError as error:
            self._sent = self._kept
            if isinstance(error.cause, CancelledError) and operation.abandonable and self.cancelled:
                raise Interrupted from None
            raise trouble_of(error) from None
        finally:
            self._local_calls -= local
        self._local_bytes = self._local_bytes + len(result.payload.data) if local else 0
        self._acknowledge(carried)
        return result.payload.data

    def _acknowledge(self, count: int) -> None:
        if count > self._kept:
            del self._unkept[: count - self._kept]
            self._kept, self._sent = count, max(self._sent, count)

    def _batch_size(self) -> int:
        fitting = takewhile(PAYLOAD_BYTES.__ge__, accumulate(map(len, self._unkept)))
        return max(sum(1 for _ in fitting), 1)

    def _batch(self) -> Batch:
        return Batch(
            listing=self.state.listing(),
            origin=self.run.origin,
            generation=self._generation,
            start=self._kept,
            events=tuple(map(from_json, self._unkept[: self._batch_size()])),
        )
