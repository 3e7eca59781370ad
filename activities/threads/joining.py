"""A run waits for the earlier runs of its thread, and then learns what they did and what they spent."""

from contextlib import suppress

from temporalio import activity
from temporalio.service import RPCError

from ...core.contracts.activities import Events, Nothing
from ...core.contracts.threads import JOIN_THREAD
from ...core.runs.events import Stopping, ThreadJoined
from ...core.threads.order import NEW_MESSAGE, can_be_withdrawn, queue_of
from ..coordination.doubts import is_over
from ..coordination.waiting import still_waiting
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from .history import history_within

_PACE = 1
"""A guess at the least seconds that a message takes."""


@serves(JOIN_THREAD)
async def join_thread(context: ActivityContext, _: Nothing) -> Events:
    thread = context.run.thread
    assert thread
    await _wait_for_turn(context, queue_of(thread))
    state, runs = await context.state(), await blocking(context.store.journal.in_thread, thread)
    cap, spent = state.setup.options.thread_cost, sum(run.cost for run in runs if run.id != state.id)
    if cap is not None and spent >= cap:
        reason = f"its thread has spent ${spent:g} of ${cap:g}: raise `thread_cost`, or start another thread"
        return Events(events=(Stopping(status="exhausted", reason=reason, exhausted="cost"),))
    history = await history_within(context, state, runs)
    joined = ThreadJoined(
        history=history and context.keep(history.model_dump(mode="json", exclude_none=True)).reference(),
        origins=history.origins if history else (),
        cost_left=None if cap is None else cap - spent,
    )
    return Events(events=(joined,))


async def _wait_for_turn(context: ActivityContext, queue: str) -> None:
    store, run = context.store, context.run.id
    while (place := await blocking(store.locks.place, queue, run)) is None or place.before:
        if place is None or place.before is None:
            await blocking(store.locks.join, queue, run)
        elif await is_over(context, place.before):
            # Unlike a lock, a thread goes on past a write that was left unknown. Its history tells of that write.
            claims = await blocking(store.claims.not_done, place.before)
            await blocking(store.locks.remove, queue, place.before, {claim.key: claim.attempt for claim in claims})
        else:
            if (listing := await blocking(store.journal.listing, place.before)) and can_be_withdrawn(listing.gates):
                with suppress(RPCError):  # it has just ended, or the next look sends it again
                    await activity.client().get_workflow_handle(place.before).signal(NEW_MESSAGE)
            raise still_waiting(f'run "{place.before}", which is before it in its thread', place.ahead - 1, _PACE)
