"""A run's events: folded into its state at once, and pending until its journal has them."""

from collections.abc import Callable, Sequence
from itertools import accumulate, takewhile

from pydantic_core import from_json
from temporalio import workflow

from ...core.base.budget import COUNTED, Dimension
from ...core.base.data import clip
from ...core.base.limits import KB, PAYLOAD_BYTES
from ...core.contracts.workflows import Continuation, RunRef
from ...core.journal.batches import Batch
from ...core.kinds import AnyRunState, Event, read_event
from ...core.reports.gate_listings import gate_listings, listing_of
from ...core.runs.events import Final, Stopping, journalled
from .failures import Interrupted


class EventLog:
    def __init__(self, run: RunRef) -> None:
        self.run = run
        self.state = AnyRunState(run.id)
        self.listeners: list[Callable[[Event], None]] = []
        self.saved = 0
        """How many events the journal is known to have."""
        self._pending: list[bytes] = []
        self._generation = 0
        self._leases_awaited: set[str] = set()
        self._loaded_history_bytes = 0

    def record(self, *events: Event) -> None:
        at = {"at": workflow.now().isoformat()}
        for event in events:
            event = event.model_copy(update=at)
            self.state.apply(event)
            self._pending.append(journalled(event).wire())
            for listener in self.listeners:
                listener(event)

    def stop(self, status: Final, reason: str | None = None, exhausted: Dimension | None = None) -> None:
        """The first reason to stop stands."""
        if not self.state.stop:
            undo = status in ("failed", "exhausted") and self.state.setup.options.on_failure == "undo"
            self.record(Stopping(status=status, reason=reason and clip(reason, 8_000), exhausted=exhausted, undo=undo))

    def is_current(self, change: str) -> bool:
        """Whether to take a step that version 1 lacked. A run begun then takes it too, unless it replays that place."""
        return self.state.setup.version > 1 or workflow.patched(change)

    @property
    def cancelled(self) -> bool:
        return self.state.stop is not None and self.state.stop.status == "cancelled"

    @property
    def interrupted(self) -> bool:
        """The steps in hand will not go on as they were planned."""
        state = self.state
        return bool(state.stop or state.guidance or state.failure) or self.should_continue_as_new

    async def checkpoint(self) -> None:
        """Passed before anything new starts. It holds a paused run."""
        if self.state.paused:
            await workflow.wait_condition(lambda: not self.state.paused or self.interrupted)
        if self.interrupted:
            raise Interrupted

    def require_budget(self, *dimensions: Dimension) -> None:
        if lacking := self.state.ledger.lacks(*dimensions):
            raise self.out_of_budget(lacking)

    def out_of_budget(self, dimension: Dimension, reason: str | None = None) -> Interrupted:
        self._leases_awaited = set(self.state.ledger.leases if dimension in COUNTED else ())
        if not self._leases_awaited:
            self.stop("exhausted", reason or self.state.ledger.explain(dimension), dimension)
        return Interrupted()

    @property
    def waiting_for_budget(self) -> bool:
        """Its own share has run out, and it waits for a child to give back what it did not use."""
        awaited = self._leases_awaited
        return bool(awaited) and awaited <= self.state.ledger.leases.keys() and not self.state.stop

    @property
    def count(self) -> int:
        return self.saved + len(self._pending)

    @property
    def flushed(self) -> bool:
        return not self._pending

    @property
    def fits_one_batch(self) -> bool:
        return self._batch_size() >= len(self._pending)

    def batch(self) -> Batch:
        """As many of the pending events as one payload carries."""
        return Batch(
            listing=listing_of(self.state),
            gates=gate_listings(self.state),
            origin=self.run.origin,
            generation=self._generation,
            start=self.saved,
            events=tuple(map(from_json, self._pending[: self._batch_size()])),
        )

    def mark_saved(self, count: int) -> None:
        if count > self.saved:
            del self._pending[: count - self.saved]
            self.saved = count

    @property
    def can_close(self) -> bool:
        """The execution may close: the journal has every event or, if the run goes on, the rest can go with it."""
        return self.flushed or (not self.state.ended and sum(map(len, self._pending)) <= PAYLOAD_BYTES)

    @property
    def should_continue_as_new(self) -> bool:
        """The history is long, and not merely from reading the journal back."""
        info = workflow.info()
        grown = info.get_current_history_size() > self._loaded_history_bytes * 1.25
        return grown and info.is_continue_as_new_suggested()

    def continuation(self) -> Continuation:
        pending = tuple(map(from_json, self._pending))
        return Continuation(continued=self.run, generation=self._generation + 1, events=self.saved, unkept=pending)

    def continue_from(self, continuation: Continuation, saved: Sequence[Event]) -> None:
        self._generation = continuation.generation
        self.restore(saved, [*map(read_event, continuation.unkept)])
        self._loaded_history_bytes = workflow.info().get_current_history_size() + 16 * KB

    def restore(self, saved: Sequence[Event], pending: Sequence[Event] = ()) -> None:
        for event in (*saved, *pending):
            self.state.apply(event)
        self._pending, self.saved = [event.wire() for event in pending], len(saved)

    def _batch_size(self) -> int:
        fitting = takewhile(PAYLOAD_BYTES.__ge__, accumulate(map(len, self._pending)))
        return max(sum(1 for _ in fitting), 1)
