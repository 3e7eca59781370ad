"""Writing a run's journal when no other activity will, and reading it back."""

from ...core.contracts.operations import RECALL, RECORD, SEAL, Beginning, Events, Nothing, Page, Sealed, Sealing
from ...core.errors import JalonError
from ...core.limits import PAYLOAD_BYTES
from ...core.runs.events import Concluded, Event, StepFinished, read_event
from ...core.values import Value, encode
from ..job import Job, blocking
from ..serving import serves
from ..telemetry.events import tell

_PAGE_EVENTS = 2_000


@serves(RECORD)
async def record(job: Job, task: Nothing) -> Nothing:
    """The events ride on it, as they would on any activity."""
    return task


@serves(SEAL)
async def seal(job: Job, task: Sealing) -> Sealed:
    def write() -> bool:
        if done := job.store.journal.seal(task.batch, job.execution, task.deadline):
            tell(job.store, job.run, task.batch.listing, task.batch.events)
        return done

    return Sealed(done=await blocking(write))


async def sealed_ending(job: Job) -> Beginning | None:
    """Somebody may have read it in the journal already, so it stands."""
    events = [*map(read_event, await blocking(job.store.journal.sealed, job.run.id, job.execution))]
    for position, event in enumerate(events):
        if isinstance(event, Concluded):  # a client without the store gets the result from the workflow
            events[position] = event.model_copy(update={"result": Value.kept(encode(await job.load(event.result)))})
    return Beginning(run=job.run, events=tuple(events), sealed=True) if events else None


@serves(RECALL)
async def recall(job: Job, page: Page) -> Events:
    events: list[Event] = []
    size = 0
    for data in await blocking(job.store.journal.events, job.run.id, page.start, _PAGE_EVENTS):
        event = _lightened(read_event(data))
        if (size := size + len(event.wire())) > PAYLOAD_BYTES and events:
            break
        events.append(event)
    if not events:
        raise JalonError(f"the store has lost the events from {page.start} on: was it restored from an older backup?")
    return Events(events=tuple(events))


def _lightened(event: Event) -> Event:
    """A workflow has no more use for the arguments of a finished call than to name them."""
    if isinstance(event, StepFinished) and event.outcome.args:
        outcome = event.outcome.model_copy(update={"args": event.outcome.args.reference()})
        return event.model_copy(update={"outcome": outcome})
    return event
