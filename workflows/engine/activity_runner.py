"""Runs a workflow's activities. Each also saves the events recorded since the last, which spares a round trip."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import CancelledError, FailureError

from ...core.base.data import Frozen
from ...core.base.limits import MAX_PAYLOAD_BYTES, PAYLOAD_BYTES
from ...core.base.parcels import Page, Parcel, pages_of, parcel_in
from ...core.contracts.activities import (
    AWAIT_STORE,
    GET_PAGE,
    LOAD_JOURNAL,
    PUT_PAGE,
    RECORD,
    SEAL,
    ActivitySpec,
    Envelope,
    Input,
    LoadJournalInput,
    Nothing,
    Output,
    SealInput,
)
from ...core.contracts.workflows import Continuation
from ...core.kinds import Event
from .event_log import EventLog
from .failures import Interrupted, PermanentFailure, StoreOutage, classify_failure
from .outbox import Outbox
from .payloads import payload

HEARTBEAT_TIMEOUT = timedelta(seconds=5)
"""How soon a lost worker is noticed."""
LONGEST = timedelta(days=30)
"""Temporal wants a limit. Activities keep their own, since only they know whether a late write is still healthy."""
_IDLE_SECONDS = 0.25
"""How long events wait for an activity that will save them."""
_LONGEST_PAUSE = 3_600
"""Between tries that fail although the store answers, as when its disk is full. Each adds to the history."""
_SAFE_SHARE = 2 / 3
"""Of a workflow task's timeout. At four fifths, the SDK ends the task and asks for another."""
_CARRY_NO_EVENTS = (PUT_PAGE, GET_PAGE, AWAIT_STORE)
"""Saving events may itself need these."""


class ActivityRunner:
    def __init__(self, log: EventLog) -> None:
        self.log = log
        self.notice: str | None = None
        """Why the run cannot go on, when that cannot be recorded."""
        self.outbox = Outbox(log)
        self._flushing = asyncio.Lock()
        self._awaiting_store = asyncio.Lock()
        self._outages_ended = 0
        self._sent = 0
        """How many events the journal will have when the activities in flight are done."""
        self._abandonable: list[asyncio.Task[RawValue]] = []
        self._local_calls = 0
        self._local_bytes = 0
        self._first_task = workflow.info().get_current_history_length(), workflow.time()
        log.listeners.append(self._abandon_if_cancelled)

    @property
    def busy(self) -> bool:
        """With something brief, after which the state will have moved on."""
        return self._flushing.locked() or self._local_calls > 0

    async def execute(
        self, spec: ActivitySpec[Input, Output], task: Input, summary: str | None = None, *, local: bool = False
    ) -> Output:
        """Raises PermanentFailure. While the store is out of reach it waits, for as long as that takes."""
        if spec.journalled and not self.log.fits_one_batch:
            await self.flush()
        # The results of local activities reach the server together, in one message of limited size.
        local = local and self._local_bytes < PAYLOAD_BYTES
        pause, waited = 0.5, False
        try:
            while True:
                try:
                    answer = await self._send(spec, task, summary, local)
                    break
                except StoreOutage as outage:
                    self.notice, waited, local = f"waiting for the store: {outage}", True, False
                    await self._await_store(pause := min(pause * 1.5, _LONGEST_PAUSE))
        finally:
            self.notice = None if waited and not self._awaiting_store.locked() else self.notice
        return spec.output.model_validate_json(await self.whole(answer))

    async def fitted(self, model: Frozen) -> RawValue:
        """Its payload, or that of its parcel. `whole` reads either."""
        return payload(await self.pack(model)) if self.too_large(plain := payload(model)) else plain

    async def whole(self, data: bytes) -> bytes:
        return await self.unpack(parcel) if (parcel := parcel_in(data)) else data

    def too_large(self, *payloads: RawValue) -> bool:
        """Whether one command cannot carry these. Whatever grows is measured here, and packed if it must be."""
        return _size(*payloads) > MAX_PAYLOAD_BYTES and self.log.is_current("parcels")

    async def pack(self, model: Frozen) -> Parcel:
        pages = [await self.execute(PUT_PAGE, Page(text=text)) for text in pages_of(model.wire())]
        return Parcel(parcel_pages=tuple(pages))

    async def unpack(self, parcel: Parcel) -> bytes:
        return "".join([(await self.execute(GET_PAGE, page)).text for page in parcel.parcel_pages]).encode()

    async def abandoned_on_cancel(self, handle: asyncio.Task[RawValue]) -> RawValue:
        self._abandonable.append(handle)
        try:
            return await handle
        except asyncio.CancelledError:
            if self.log.cancelled:
                raise Interrupted from None
            raise
        finally:
            self._abandonable.remove(handle)

    async def flush(self) -> None:
        """Returns once the journal has every event recorded so far."""
        goal = self.log.count
        async with self._flushing:
            while self.log.saved < goal:
                await self.execute(RECORD, Nothing())

    async def flush_when_idle(self) -> None:
        def stranded() -> bool:
            return max(self._sent, self.log.saved) < self.log.count and not self._local_calls

        while True:
            await workflow.wait_condition(stranded)
            if stranded():  # another activity may have taken them since
                await workflow.sleep(_IDLE_SECONDS)
            if stranded():
                await self.flush()

    async def seal(self) -> None:
        """Journals a run that has ended within its first workflow task, without a round trip to the server.

        If that task is lost, the run begins again, and its first activity finds this ending.
        """
        log = self.log
        if log.saved or self._sent or not log.fits_one_batch:
            return
        (length, began), info = self._first_task, workflow.info()
        # A replay may see another length, so the activity is told of it, and no command depends on it.
        seconds = _SAFE_SHARE * info.task_timeout.total_seconds()
        deadline = began + seconds if info.get_current_history_length() == length else 0
        with suppress(PermanentFailure, StoreOutage):
            answer = await self._send(SEAL, SealInput(batch=log.batch(), deadline=deadline), None, local=True)
            if SEAL.output.model_validate_json(answer).done:
                log.mark_saved(log.count)

    async def load_journal(self, continuation: Continuation) -> None:
        """Folds the journal that earlier executions wrote."""
        self.log.run = continuation.continued
        events: list[Event] = []
        while len(events) < continuation.events:
            events += (await self.execute(LOAD_JOURNAL, LoadJournalInput(start=len(events)))).events
        self.log.continue_from(continuation, events[: continuation.events])

    async def _await_store(self, pause: float) -> None:
        """One activity waits for all that met the outage."""
        if not self.log.is_current("await-store"):
            return await workflow.sleep(pause)
        ended = self._outages_ended
        async with self._awaiting_store:
            if ended == self._outages_ended:
                await workflow.sleep(pause)
                await self._send(AWAIT_STORE, Nothing(), None, local=False)
                self._outages_ended += 1

    async def _send(self, spec: ActivitySpec[Input, Output], task: Input, summary: str | None, local: bool) -> bytes:
        log = self.log
        self._refuse_if_cancelled(spec)
        # A local activity may run in a workflow task that is then lost, with events that never came to be.
        vacant = not local and self._sent <= log.saved and not log.flushed and spec not in _CARRY_NO_EVENTS
        batch = log.batch() if log.count and (vacant or spec.journalled or spec is RECORD) else None
        envelope = Envelope(run=log.run, execution=workflow.info().run_id, batch=batch)
        carried = batch.start + len(batch.events) if batch else 0
        self._sent = max(self._sent, carried)
        try:
            result = await (self._run_locally if local else self._run)(spec, task, envelope, summary)
        except FailureError as error:
            self._sent = log.saved
            if isinstance(error.cause, CancelledError) and spec.abandonable and log.cancelled:
                raise Interrupted from None
            raise classify_failure(error) from None
        self._local_bytes = self._local_bytes + _size(result) if local else 0
        log.mark_saved(carried)
        return result.payload.data

    async def _run_locally(
        self, spec: ActivitySpec[Input, Any], task: Input, envelope: Envelope, summary: str | None
    ) -> RawValue:
        """Its input never reaches the server, and its result does."""
        room, used = await self.outbox.reserve(), 0
        self._local_calls += 1
        try:
            arguments = [payload(task), payload(envelope.model_copy(update={"room": room}))]
            result: RawValue = await workflow.start_local_activity(spec.name, **_options(spec, arguments, summary))
            used = _size(result)
            return result
        finally:
            self._local_calls -= 1
            self.outbox.release(room, used)

    async def _run(
        self, spec: ActivitySpec[Input, Any], task: Input, envelope: Envelope, summary: str | None
    ) -> RawValue:
        try:
            arguments = await self._arguments(spec, task, envelope)
            mark = await self.outbox.post(_size(*arguments))
            self._refuse_if_cancelled(spec)
        except (PermanentFailure, Interrupted):
            self._sent = self.log.saved
            raise
        options = _options(spec, arguments, summary)
        handle = workflow.start_activity(spec.name, heartbeat_timeout=HEARTBEAT_TIMEOUT, **options)
        result: RawValue = await (self.abandoned_on_cancel(handle) if spec.abandonable else handle)
        self.outbox.answered(mark)
        return result

    async def _arguments(self, spec: ActivitySpec[Input, Any], task: Input, envelope: Envelope) -> list[RawValue]:
        given, wrapper = payload(task), payload(envelope)
        if self.too_large(given, wrapper) and envelope.batch and _size(wrapper) > PAYLOAD_BYTES:
            stored = await self.pack(envelope.batch)
            wrapper = payload(envelope.model_copy(update={"batch": None, "stored_batch": stored}))
        if self.too_large(given, wrapper):
            given = payload(await self.pack(task))
        if _size(given) > MAX_PAYLOAD_BYTES:  # only in the replay of a run that had no parcels
            raise PermanentFailure(
                f"the input of {spec.name} has {_size(given):,} bytes, more than Temporal carries: split the work"
            )
        return [given, wrapper]

    def _refuse_if_cancelled(self, spec: ActivitySpec[Any, Any]) -> None:
        if spec.abandonable and self.log.cancelled:
            raise Interrupted

    def _abandon_if_cancelled(self, _: Event) -> None:
        for handle in self._abandonable if self.log.cancelled else ():
            handle.cancel()


def _size(*payloads: RawValue) -> int:
    return sum(len(each.payload.data) for each in payloads)


def _options(spec: ActivitySpec[Any, Any], arguments: list[RawValue], summary: str | None) -> dict[str, Any]:
    return {
        "args": arguments,
        "result_type": RawValue,
        "summary": summary,
        "start_to_close_timeout": LONGEST,
        "retry_policy": RetryPolicy(
            initial_interval=timedelta(seconds=0.5),
            maximum_interval=timedelta(seconds=20),
            maximum_attempts=spec.attempts,
        ),
    }
