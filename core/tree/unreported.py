"""What a run that died in a series of writes had not told its root, from the run's own journal."""

from collections.abc import Iterable, Iterator

from ..contracts.calls import WriteInput
from ..contracts.tree import StartedWrite, UnreportedWrites
from ..contracts.workflows import RunRef
from ..kinds import AnyRunState, Event
from ..runs.activity_inputs import call_of, scope_of
from ..runs.calls import FinishedWrite, PreparedCall, call_id
from ..runs.events import StepFinished, Undone
from ..runs.state import RunState


def unreported_writes(run: RunRef, events: Iterable[Event], since: int) -> UnreportedWrites:
    """Each write saves the events before it, so the journal lacks at most the end of the last."""
    state = AnyRunState(run.id)
    finished: list[FinishedWrite] = []
    undone: list[str] = []
    for position, event in enumerate(events):
        state.apply(event)
        match event if position >= since else None:
            case StepFinished() as step:
                finished += _finished(state, step)
            case Undone(error=None, write=write):
                undone.append(state.writes.made[write].key)
            case _:
                pass
    return UnreportedWrites(finished=tuple(finished), undone=tuple(undone), started=tuple(_started(run, state)))


def _finished(state: RunState, event: StepFinished) -> Iterator[FinishedWrite]:
    tool, outcome = state.setup.tools.get(event.tool or ""), event.outcome.light()
    if tool and tool.writes and not outcome.reused and outcome.status in ("completed", "unknown"):
        step = call_id(event.step, event.item)
        yield FinishedWrite(
            run=state.id, step=step, tool=tool.name, digest=tool.digest, has_undo=tool.has_undo, outcome=outcome
        )


def _started(run: RunRef, state: RunState) -> Iterator[StartedWrite]:
    for node in state.pending_writes():
        record, tool = state.steps[node.id], state.setup.tools[node.tool or ""]
        unprepared = [] if node.each else [PreparedCall(step=node.id, tool=node.tool)]
        for call in state.pending_calls(node) or unprepared:
            if call.item in record.started:
                scope = None if call.args else scope_of(state, node.sources)
                write = WriteInput(call=call_of(run, state, node, call), scope=scope)
                yield StartedWrite(write=write, has_undo=tool.has_undo)
