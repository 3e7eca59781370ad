"""Runs a workflow's activities. Each also saves the events recorded since the last, which spares a round trip."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import CancelledError, FailureError

from ...core.base.limits import MAX_PAYLOAD_BYTES, PAYLOAD_BYTES
from ...core.contracts.activities import (
    LOAD_JOURNAL,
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
from .payloads import payload

HEARTBEAT_TIMEOUT = timedelta(seconds=5)
"""How soon a lost worker is noticed."""
LONGEST = timedelta(days=30)
"""Temporal wants a limit. Activities keep their own, since only they know whether a late write is still healthy."""
_IDLE_SECONDS = 0.25
"""How long events wait for an activity that will save them."""
_LONGEST_PAUSE = 60
_SAFE_SHARE = 2 / 3
"""Of a workflow task's timeout. At four fifths, the SDK ends the task and asks for another."""


class ActivityRunner:
    def __init__(self, log: EventLog) -> None:
        self.log = log
        self.notice: str | None = None
        """Why the run cannot go on, when that cannot be recorded."""
        self._flushing = asyncio.Lock()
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
                    return spec.output.model_validate_json(await self._send(spec, task, summary, local))
                except StoreOutage as outage:
                    self.notice, waited, local = f"waiting for the store: {outage}", True, False
                    await workflow.sleep(pause := min(pause * 1.5, _LONGEST_PAUSE))
        finally:
            self.notice = None if waited else self.notice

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

    async def _send(self, spec: ActivitySpec[Input, Output], task: Input, summary: str | None, local: bool) -> bytes:
        log = self.log
        if spec.abandonable and log.cancelled:
            raise Interrupted
        # A local activity may run in a workflow task that is then lost, with events that never came to be.
        vacant = not local and self._sent <= log.saved and not log.flushed
        batch = log.batch() if log.count and (vacant or spec.journalled or spec is RECORD) else None
        envelope = Envelope(run=log.run, execution=workflow.info().run_id, batch=batch)
        handle = _start(spec, task, envelope, summary, local)
        carried = batch.start + len(batch.events) if batch else 0
        self._sent, self._local_calls = max(self._sent, carried), self._local_calls + local
        try:
            result = await (self.abandoned_on_cancel(handle) if spec.abandonable and not local else handle)
        except FailureError as error:
            self._sent = log.saved
            if isinstance(error.cause, CancelledError) and spec.abandonable and log.cancelled:
                raise Interrupted from None
            raise classify_failure(error) from None
        finally:
            self._local_calls -= local
        self._local_bytes = self._local_bytes + len(result.payload.data) if local else 0
        log.mark_saved(carried)
        return result.payload.data

    def _abandon_if_cancelled(self, _: Event) -> None:
        for handle in self._abandonable if self.log.cancelled else ():
            handle.cancel()


def _start(
    spec: ActivitySpec[Input, Any], task: Input, envelope: Envelope, summary: str | None, local: bool
) -> asyncio.Task[RawValue]:
    arguments = [payload(task), payload(envelope)]
    options: dict[str, Any] = {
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
    if local:
        return workflow.start_local_activity(spec.name, **options)
    if (size := len(arguments[0].payload.data)) > MAX_PAYLOAD_BYTES:
        raise PermanentFailure(
            f"the input of {spec.name} has {size:,} bytes, more than Temporal carries: split the work"
        )
    return workflow.start_activity(spec.name, heartbeat_timeout=HEARTBEAT_TIMEOUT, **options)
