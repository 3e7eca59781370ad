"""Running an operation as an activity, with Jalon's timeouts, and naming what can go wrong with it."""

import asyncio
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ApplicationError, FailureError, TimeoutError, TimeoutType

from ..core.contracts.operations import OUTAGE, Envelope, Operation, Task
from ..core.data import Frozen, clip
from ..core.limits import MAX_PAYLOAD_BYTES

HEARTBEAT_TIMEOUT = timedelta(seconds=5)
"""How soon a lost worker is noticed."""
LONGEST = timedelta(days=30)
"""Temporal wants a limit. Activities keep their own, since only they know whether a late write is still healthy."""


class Interrupted(Exception):
    """The work in hand must not go on. The run's state says why, and what comes next."""


class Broken(Exception):
    """An operation failed for good."""


class Outage(Exception):
    """An operation did nothing, because the worker could not use the run's store."""


def payload(model: Frozen) -> RawValue:
    """Plain JSON, whatever the host's converter would make of it. The host's codec still applies."""
    return RawValue(Payload(metadata={"encoding": b"json/plain"}, data=model.wire()))


def start(
    operation: Operation[Task, Any], task: Task, envelope: Envelope, summary: str | None, local: bool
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
            maximum_attempts=operation.attempts,
        ),
    }
    if local:
        return workflow.start_local_activity(operation.name, **options)
    if (size := len(arguments[0].payload.data)) > MAX_PAYLOAD_BYTES:
        raise Broken(f"the input of {operation.name} has {size:,} bytes, more than Temporal carries: split the work")
    return workflow.start_activity(operation.name, heartbeat_timeout=HEARTBEAT_TIMEOUT, **options)


def trouble_of(error: FailureError) -> Broken | Outage:
    match cause := error.cause if error.cause and not isinstance(error, ApplicationError) else error:
        case ApplicationError() if cause.type == OUTAGE:
            return Outage(clip(cause.message))
        case TimeoutError(type=TimeoutType.HEARTBEAT):
            return Broken("its worker stopped answering")
        case _:
            return Broken(clip(cause.message if isinstance(cause, FailureError) else str(cause), 8_000))
