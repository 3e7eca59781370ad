"""Finding the writes of a run that died while it kept the write lock."""

from ...core.contracts.tree import FIND_UNREPORTED, UnreportedInput, UnreportedWrites
from ...core.kinds import read_event
from ...core.tree.unreported import unreported_writes
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves


@serves(FIND_UNREPORTED)
async def find_unreported(context: ActivityContext, task: UnreportedInput) -> UnreportedWrites:
    def find() -> UnreportedWrites:
        journal = context.store.journal
        journal.shut_out(task.run)  # first, or a write that is on its way to a worker could start after this look
        dead = context.run.model_copy(update={"id": task.run})
        return unreported_writes(dead, map(read_event, journal.events(task.run)), task.since)

    return await blocking(find)
