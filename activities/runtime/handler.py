"""Turning a handler into the activity that serves its spec."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Generic

from temporalio import activity
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from ...core.base.data import clip
from ...core.base.errors import JalonError
from ...core.base.parcels import parcel_in
from ...core.contracts.activities import AWAIT_STORE, OUTAGE, RECORD, SEAL, ActivitySpec, Envelope, Input, Output
from ...core.journal.batches import Batch
from ..secrets import masked, unless_secret
from ..store.store import StoreUnavailable
from ..telemetry.traces import activity_span
from ..tools.context import ToolError
from .context import ActivityContext, blocking
from .parcels import pack, unpack
from .resources import WorkerResources

HEARTBEAT_SECONDS = 1
_SHARED_COMMIT_SECONDS = 0.05
"""How long events wait for a commit to share."""


@dataclass(frozen=True)
class ActivityHandler(Generic[Input, Output]):
    spec: ActivitySpec[Input, Output]
    handle: Callable[[ActivityContext, Input], Awaitable[Output]]

    def activity(self, resources: WorkerResources) -> Callable[..., Awaitable[RawValue]]:
        @activity.defn(name=self.spec.name)
        async def serve(task: RawValue, envelope: RawValue) -> RawValue:
            with _as_failures(resources, outlasts_outage=self.spec is AWAIT_STORE):
                given = Envelope.model_validate_json(envelope.payload.data)
                context = await _context_for(resources, given)
                with _heartbeats(context), _saving_soon(context) if self.spec.shares_commit else nullcontext():
                    answer = await self._serve(context, task.payload.data, given.largest_result)
            return RawValue(Payload(metadata={"encoding": b"json/plain"}, data=answer))

        return serve

    async def _serve(self, context: ActivityContext, task: bytes, room: int) -> bytes:
        name, value_cache = self.spec.name, context.resources.value_cache
        trusted = value_cache.store_id and context.run.store in (None, value_cache.store_id)
        if not trusted:
            value_cache.store_id = await blocking(_id_of_own_store, context)
        if not (trusted and self.spec.shares_commit):
            await context.save()
        if parcel := parcel_in(task):
            task = await unpack(context, parcel)
        # The first activity has no trace to join yet, and one that only carries events is not worth a span.
        traced = context.run.store and self.spec not in (RECORD, SEAL)
        with activity_span(context.run, name, activity.info().attempt) if traced else nullcontext():
            answer = (await self.handle(context, self.spec.input.model_validate_json(task))).wire()
        if len(answer) > room:
            answer = (await pack(context, answer)).wire()
        await context.save()
        return answer


def serves(
    spec: ActivitySpec[Input, Output],
) -> Callable[[Callable[[ActivityContext, Input], Awaitable[Output]]], ActivityHandler[Input, Output]]:
    return lambda handle: ActivityHandler(spec, handle)


async def _context_for(resources: WorkerResources, envelope: Envelope) -> ActivityContext:
    context = ActivityContext(resources, envelope, activity.info().workflow_run_id)
    if not envelope.stored_batch:
        return context
    await blocking(_id_of_own_store, context)
    batch = await blocking(Batch.model_validate_json, await unpack(context, envelope.stored_batch))
    return await _context_for(resources, envelope.model_copy(update={"batch": batch, "stored_batch": None}))


def _id_of_own_store(context: ActivityContext) -> str:
    run, store = context.run, context.store
    if run.store not in (None, store.id):
        raise StoreUnavailable(
            f'run "{run.id}" is kept in store {run.store}, and this worker has {store.describe()} ({store.id}): '
            "give every worker of a task queue the same `store`"
        )
    return store.id


@contextmanager
def _saving_soon(context: ActivityContext) -> Generator[None]:
    """Those who watch a run should not have to wait for a slow call to see that it has started."""

    async def save() -> None:
        await asyncio.sleep(_SHARED_COMMIT_SECONDS)
        with suppress(Exception):  # the activity's own commit meets the same trouble, and reports it
            await context.save()

    saving = asyncio.create_task(save())
    try:
        yield
    finally:
        saving.cancel()


@contextmanager
def _heartbeats(context: ActivityContext) -> Generator[None]:
    loop = asyncio.get_running_loop()

    def beat() -> None:
        nonlocal timer
        activity.heartbeat(*filter(None, [context.outage]))
        timer = loop.call_later(HEARTBEAT_SECONDS, beat)

    timer = loop.call_later(HEARTBEAT_SECONDS, beat)
    if activity.info().is_local:  # it has no heartbeat, and the SDK warns of each one
        timer.cancel()
    try:
        yield
    finally:
        timer.cancel()


@contextmanager
def _as_failures(resources: WorkerResources, *, outlasts_outage: bool) -> Generator[None]:
    """Temporal's retries are for lost workers, and for errors that ask for one."""
    try:
        yield
    except ApplicationError:
        raise
    except StoreUnavailable as error:
        resources.value_cache.store_id = None  # so that the next attempt looks at the store before it calls a tool
        raise ApplicationError(clip(masked(str(error))), type=OUTAGE, non_retryable=not outlasts_outage) from None
    except ToolError as error:
        raise ApplicationError(clip(masked(error.message)), type="ToolError", non_retryable=not error.retry) from None
    except JalonError as error:
        raise ApplicationError(clip(masked(str(error)), 8_000), type="Refused", non_retryable=True) from None
    except Exception as error:
        said = clip(masked(repr(error)))
        raise ApplicationError(said, type=type(error).__name__, non_retryable=True) from unless_secret(error)
