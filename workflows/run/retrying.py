"""What a retry does before any work of its own: it settles the earlier run's doubts, and takes over what stands."""

from ...core.contracts.activities import Nothing
from ...core.contracts.retries import CARRY_OVER
from ...core.runs.events import WriteSettled
from ..engine.activity_runner import ActivityRunner
from .writes import Writes


async def take_over(activities: ActivityRunner, writes: Writes) -> None:
    """It is called again until the run has carried over."""
    handover = await activities.execute(CARRY_OVER, Nothing())
    activities.log.record(*handover.events)
    for doubt in handover.doubts:
        outcome = await writes.find_out(doubt.write, doubt.shown, idempotent=doubt.idempotent)
        activities.log.record(WriteSettled(key=doubt.write.key, outcome=outcome))
