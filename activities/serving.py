"""Turning a handler into the activity that serves an operation."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Generic

from temporalio import activity
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from ..core.contracts.operations import OUTAGE, RECORD, SEAL, Envelope, Operation, Result, Task
from ..core.data import clip
from ..core.errors import JalonError
from ..core.limits import MAX_PAYLOAD_BYTES
from .job import Job, blocking
from .site import Site
from .store.store import StoreUnavailable
from .telemetry.traces import activity_span
from .tools.context import ToolError

HEARTBEAT_SECONDS = 1
_COMPANY_SECONDS = 0.05
"""How long events wait for a commit to share."""


@dataclass(frozen=True)
class Handler(Generic[Task, Result]):
    operation: Operation[Task, Result]
    handle: Callable[[Job, Task], Awaitable[Result]]

    def activity(self, site: Site) -> Callable[..., Awaitable[RawValue]]:
        @activity.defn(name=self.operation.name)
        async def serve(task: RawValue, envelope: RawValue) -> RawValue:
            with _as_failures(site):
                job = Job(site, Envelope.model_validate_json(envelope.payload.data), activity.info().workflow_run_id)
                with _heartbeats(job), _saving_soon(job) if self.operation.shares_commit else nullcontext():
                    answer = await self._serve(job, task.payload.data)
            return RawValue(Payload(metadata={"encoding": b"json/plain"}, data=answer))

        return serve

    async def _serve(self, job: Job, task: bytes) -> bytes:
        name, shelf = self.operation.name, job.site.shelf
        trusted = shelf.store_id and job.run.store in (None, shelf.store_id)
        if not trusted:
            shelf.store_id = await blocking(_id_of_own_store, job)
        if not (trusted and self.operation.shares_commit):
            await job.save()
        # The first activity has no trace to join yet, and one that only carries events is not worth a span.
        traced = job.run.store and self.operation not in (RECORD, SEAL)
        with activity_span(job.run, name, activity.info().attempt) if traced else nullcontext():
            answer = (await self.handle(job, self.operation.takes.model_validate_json(task))).wire()
        if len(answer) > MAX_PAYLOAD_BYTES:
            raise JalonError(
                f"the result of {name} has {len(answer):,} bytes, more than Temporal carries: split the work"
            )
        await job.save()
        return answer


def serves(
    operation: Operation[Task, Result],
) -> Callable[[Callable[[Job, Task], Awaitable[Result]]], Handler[Task, Result]]:
    return lambda handle: Handler(operation, handle)


def _id_of_own_store(job: Job) -> str:
    run, store = job.run, job.store
    if run.store not in (None, store.id):
        raise StoreUnavailable(
            f'run "{run.id}" is kept in store {run.store}, and this worker has {store.describe()} ({store.id}): '
            "give every worker of a task queue the same `store`"
        )
    return store.id


@contextmanager
def _saving_soon(job: Job) -> Generator[None]:
    """Those who watch a run should not have to wait for a slow call to see that it has started."""

    async def save() -> None:
        await asyncio.sleep(_COMPANY_SECONDS)
        with suppress(Exception):  # the activity's own commit meets the same trouble, and reports it
            await job.save()

    saving = asyncio.create_task(save())
    try:
        yield
    finally:
        saving.cancel()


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
def _as_failures(site: Site) -> Generator[None]:
    """Temporal's retries are for lost workers, and for errors that ask for one."""
    try:
        yield
    except ApplicationError:
        raise
    except StoreUnavailable as error:
        site.shelf.store_id = None  # so that the next attempt looks at the store before it calls a tool
        raise ApplicationError(clip(str(error)), type=OUTAGE, non_retryable=True) from None
    except ToolError as error:
        raise ApplicationError(clip(error.message), type="ToolError", non_retryable=not error.retry) from None
    except JalonError as error:
        raise ApplicationError(clip(str(error), 8_000), type="Refused", non_retryable=True) from None
    except Exception as error:
        raise ApplicationError(clip(repr(error)), type=type(error).__name__, non_retryable=True) from error
