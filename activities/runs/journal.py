"""What a workflow itself needs of the store: its journal, the pages of parcels, and word that it is back."""

from pydantic import ValidationError

from ...core.base.errors import JalonError, faults_of
from ...core.base.limits import PAYLOAD_BYTES
from ...core.base.parcels import Page
from ...core.base.values import Value, encode
from ...core.contracts.activities import (
    AWAIT_STORE,
    FIND_FORGOTTEN,
    GET_PAGE,
    LOAD_JOURNAL,
    PUT_PAGE,
    RECORD,
    SEAL,
    Events,
    LoadJournalInput,
    Nothing,
    SealInput,
    SealResult,
    StartResult,
)
from ...core.kinds import Event, read_event
from ...core.runs.events import Concluded, StepFinished, WritesForgotten
from ...core.runs.resets import ever_written
from ..runtime.context import ActivityContext, blocking
from ..runtime.handler import serves
from ..telemetry.events import tell

_PAGE_EVENTS = 2_000


@serves(RECORD)
async def record(context: ActivityContext, task: Nothing) -> Nothing:
    """Like any activity, it saves the events that come with it."""
    return task


@serves(PUT_PAGE)
async def put_page(context: ActivityContext, page: Page) -> Value:
    return (await context.keep_off_loop(page.text)).reference()


@serves(GET_PAGE)
async def get_page(context: ActivityContext, page: Value) -> Page:
    return Page(text=await context.load(page))


@serves(AWAIT_STORE)
async def await_store(context: ActivityContext, task: Nothing) -> Nothing:
    """Temporal's retries do the waiting, which adds nothing to the history however many days it takes."""
    return await context.commit(lambda: task)


@serves(SEAL)
async def seal(context: ActivityContext, task: SealInput) -> SealResult:
    def write() -> bool:
        if done := context.store.journal.seal(task.batch, context.execution, task.deadline):
            tell(context.store, context.run, task.batch.listing, task.batch.events)
        return done

    return SealResult(done=await blocking(write))


async def sealed_ending(context: ActivityContext) -> StartResult | None:
    """Somebody may have read it in the journal already, so it stands."""
    events = [*map(read_event, await blocking(context.store.journal.sealed, context.run.id, context.execution))]
    for position, event in enumerate(events):
        if isinstance(event, Concluded):  # a client without the store gets the result from the workflow
            events[position] = event.model_copy(update={"result": Value.kept(encode(await context.load(event.result)))})
    return StartResult(run=context.run, events=tuple(events), sealed=True) if events else None


@serves(FIND_FORGOTTEN)
async def find_forgotten(context: ActivityContext, _: Nothing) -> Events:
    return Events(events=await forgotten_writes(context))


async def forgotten_writes(context: ActivityContext) -> tuple[WritesForgotten, ...]:
    """The journal keeps the entries that a reset abandons."""
    entries = await blocking(lambda: [entry.event for entry in context.store.journal.entries(context.run.id)])
    writes = [write.light().model_dump(mode="json", exclude_none=True) for write in ever_written(entries)]
    return (WritesForgotten(writes=context.keep(writes)),) if writes else ()


@serves(LOAD_JOURNAL)
async def load_journal(context: ActivityContext, page: LoadJournalInput) -> Events:
    events: list[Event] = []
    size = 0
    for data in await blocking(context.store.journal.events, context.run.id, page.start, _PAGE_EVENTS):
        try:
            event = _lightened(read_event(data))
        except ValidationError as error:
            raise JalonError(
                f"its event {page.start + len(events)} cannot be read back ({faults_of(error)}): "
                "run `jalon audit verify`, and see that no worker has an older Jalon"
            ) from None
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
