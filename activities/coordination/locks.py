"""Waiting for a lock. Each run watches the one just before it in the queue."""

from ...core.contracts.coordination import AWAIT_LOCK, Awaited, AwaitLockInput
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from .doubts import doubt_about, is_over, standing
from .waiting import still_waiting

_PACE = 0.25
"""A guess at the least seconds for which a run holds a lock."""


@serves(AWAIT_LOCK)
async def await_lock(context: ActivityContext, task: AwaitLockInput) -> Awaited:
    locks, lock, root = context.store.locks, context.run.lock, context.run.root
    assert lock
    while True:
        if (place := await blocking(locks.place, lock, root)) is None:
            await blocking(locks.join, lock, root)
            continue
        if place.before is None:
            return Awaited()
        others = f", with {place.ahead - 1} more ahead" * (place.ahead > 1)
        waiting = still_waiting(f'its lock, which run "{place.holder}" holds{others}', place.ahead - 1, _PACE)
        if not await is_over(context, place.before):
            raise waiting
        claims = await blocking(context.store.claims.not_done, place.before)
        for claim in claims:
            if (found := await standing(context, claim, abandoned=True)) == "absent":
                continue
            if found == "in doubt" and (doubt := await doubt_about(context, claim)).place != task.asked:
                return Awaited(doubt=doubt)
            raise waiting
        await blocking(locks.remove, lock, place.before, {claim.key: claim.attempt for claim in claims})
