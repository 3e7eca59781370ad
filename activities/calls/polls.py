"""One read of a poll. Temporal's retries do the waiting, which holds no worker and adds nothing to the history."""

import asyncio
import time

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from ...core.base.data import Json, clip, to_json
from ...core.base.errors import JalonError
from ...core.base.paths import shortened
from ...core.contracts.waits import POLL, PollInput
from ...core.plans.references import ITEM, OUTPUT, holds
from ...core.runs.calls import Outcome
from ...core.waits.polls import next_pause
from ..coordination.slots import Slot, waiting_for_slot
from ..runtime.context import ActivityContext
from ..runtime.handler import serves
from ..store.store import StoreUnavailable
from ..telemetry.calls import tool_call
from ..tools.threads import computed
from ..tools.tool import ToolError
from .binding import Resolver, bind, explained


class _NoSlot(Exception):
    pass


@serves(POLL)
async def poll(context: ActivityContext, task: PollInput) -> Outcome:
    resolver, began = await Resolver.of(context, task.scope), time.monotonic()
    scope = resolver.values | ({ITEM: await context.load(task.item)} if task.item else {})

    def ended(**outcome: Json) -> Outcome:
        return Outcome(args=task.call.args, called=True, seconds=round(time.monotonic() - began, 4), **outcome)

    try:
        _, bound = await bind(context, task.call, resolver)
        if not await (slot := Slot(context, bound.spec)).take(task.call.key):
            raise _NoSlot
        async with slot.held(), asyncio.timeout(bound.spec.timeout.total_seconds()):
            data = await tool_call(task.call, bound.args, bound.call(context.tool_context(task.call.key)))
        if await computed(lambda: holds(task.until, scope | {OUTPUT: data})):
            return ended(status="completed", output=await context.keep_off_loop(data))
        last = f"gave {shortened(await computed(lambda: to_json(data)), 200)}"
    except StoreUnavailable:
        raise
    except _NoSlot:
        if activity.info().started_time < task.ends_at:  # after `every`, it might have lost its place in the queue
            raise waiting_for_slot(task.call) from None
        last = "was still waiting for its tool's rate or concurrency"
    except Exception as error:  # what is being waited for may well refuse connections meanwhile
        if not error.retry if isinstance(error, ToolError) else isinstance(error, JalonError):
            return ended(status="failed", error=explained(error))
        last = f"failed ({explained(error)})"
    # By the server's clock, as the deadline is.
    if (pause := next_pause(task.every, activity.info().started_time, task.ends_at)) is None:
        return ended(status="failed", error=clip(f"timed out before {task.until} held: the last read {last}"))
    raise ApplicationError(
        "its condition does not hold yet",
        type="NotYet",
        category=ApplicationErrorCategory.BENIGN,
        next_retry_delay=pause,
    )
