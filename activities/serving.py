"""Turning a handler into the activity that serves an operation."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Generic

from temporalio import activity
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from ..core.contracts.operations import OUTAGE, RECORD, Envelope, Operation, Result, Task
from ..core.data import clip
from ..core.errors import JalonError
from ..core.limits import MAX_PAYLOAD_BYTES
from .job import Job, blocking
from .site import Site
from .store.store import StoreUnavailable, Superseded
from .telemetry.events import tell
from .telemetry.traces import activity_span
from .tools.context import ToolError

HEARTBEAT_SECONDS = 1


@dataclass(frozen=True)
class Handler(Generic[Task, Result]):
    operation: Operation[Task, Result]
    handle: Callable[[Job, Task], Awaitable[Result]]

    def activity(self, site: Site) -> Callable[..., Awaitable[RawValue]]:
        @activity.defn(name=self.operation.name)
        async def serve(task: RawValue, envelope: RawValue) -> RawValue:
            with _as_failures():
                read = Envelope.model_validate_json(envelope.payload.data)
                with _heartbeats(job := Job(site, read.run)):
                    answer = await self._serve(job, task.payload.data, read)
            return RawValue(Payload(metadata={"encoding": b"json/plain"}, data=answer))

        return serve

    async def _serve(self, job: Job, task: bytes, envelope: Envelope) -> bytes:
        site = job.site
        if envelope.batch or envelope.run.store != site.shelf.store_id:
            site.shelf.store_id = await blocking(_admit, site, envelope, activity.info().workflow_run_id)
        # The first activity has no trace to join yet, and one that only carries events is not worth a span.
        traced = envelope.run.store and self.operation is not RECORD
        with activity_span(envelope.run, self.operation.name, activity.info().attempt) if traced else nullcontext():
            answer = (await self.handle(job, self.operation.takes.model_validate_json(task))).wire()
        if len(answer) > MAX_PAYLOAD_BYTES:
            name = self.operation.name
            raise JalonError(
                f"the result of {name} has {len(answer):,} bytes, more than Temporal carries: split the work"
            )
        await job.save()
        return answer


def serves(
    operation: Operation[Task, Result],
) -> Callable[[Callable[[Job, Task], Awaitable[Result]]], Handler[Task, Result]]:
    return lambda handle: Handler(operation, handle)


def _admit(site: Site, envelope: Envelope, execution: str | None) -> str:
    """Checks that this is the run's store, and journals the events that rode along."""
    run, store = envelope.run, site.store
    if run.store not in (None, store.id):
        raise StoreUnavailable(
            f'run "{run.id}" is kept in store {run.store}, and this worker has {store.describe()} ({store.id}): '
            "give every worker of a task queue the same `store`"
        )
    try:
        if envelope.batch:
            tell(store, run, envelope.batch.listing, store.journal.append(envelope.batch, envelope.execution))
    except Superseded:
        if execution == envelope.execution:  # otherwise a reset has handed it on, and the new execution has the events
            raise
    return store.id


@contextmanager
def _heartbeats(job: Job) -> Generator[None]:
    loop = asyncio.get_running_loop()

    def beat() -> None:
        nonlocal timer
        activity.heartbeat(*filter(None, [job.outage]))
        timer = loop.call_later(HEARTBEAT_SECONDS, beat)

    timer = loop.call_later(HEARTBEAT_SECONDS, beat)
    if activity.info().is_local:  # it has no heartbeat, and the SDK warns of each one
        timer.cancel()
    try:
        yield
    finally:
        timer.cancel()


@contextmanager
def _as_failures() -> Generator[None]:
    """Temporal's retries are for lost workers, and for errors that ask for one."""
    try:
        yield
    except ApplicationError:
        raise
    except StoreUnavailable as error:
        raise ApplicationError(clip(str(error)), type=OUTAGE, non_retryable=True) from None
    except ToolError as error:
        raise ApplicationError(clip(error.message), type="ToolError", non_retryable=not error.retry) from None
    except JalonError as error:
        raise ApplicationError(clip(str(error), 8_000), type="Refused", non_retryable=True) from None
    except Exception as error:
        raise ApplicationError(clip(repr(error)), type=type(error).__name__, non_retryable=True) from error
