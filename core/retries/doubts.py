"""Completing an ended run's record of writes, from the journals of its tree and from what has been settled since."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..contracts.calls import Scope, ToolCall, WriteInput
from ..contracts.workflows import RunRef
from ..runs import events as e
from ..runs.activity_inputs import call_of, scope_of
from ..runs.calls import FinishedWrite, Outcome, PreparedCall, call_id
from ..runs.state import RunState
from ..runs.steps import NULL


@dataclass(frozen=True)
class OpenWrite:
    """A call that may have been made."""

    run: str
    call: ToolCall
    scope: Scope | None = None
    place: tuple[str, int | None] | None = None
    """Its step and item, if it is the root's own."""


def open_writes(root: RunState, children: Iterable[RunState], origin: str) -> list[OpenWrite]:
    """Those recorded as unknown, and those that were under way in a run that was terminated."""
    found = {write.key: OpenWrite(write.run, _call_of(write)) for write in root.writes.unknown.values()}
    for state in (*children, root):
        found |= {each.call.key: each for each in _own_open_writes(state, origin, is_root=state is root)}
    made = {write.key for write in root.writes.made}
    return [each for key, each in found.items() if key not in made]


def add_unreported(root: RunState, writes: Iterable[FinishedWrite]) -> None:
    """Writes that stand, and that a termination or a reset kept out of the root's record."""
    known = {write.key for write in root.writes.made}
    for write in {write.key: write for write in writes if write.key not in known}.values():
        root.writes.add(write)


def add_settled(root: RunState, write: OpenWrite, outcome: Outcome) -> None:
    """It turns out to have been made."""
    call = write.call
    if write.place:
        root.apply(e.StepFinished(step=write.place[0], item=write.place[1], tool=call.tool, outcome=outcome))
    else:
        about = {"step": call.step, "tool": call.tool, "digest": call.digest}
        root.writes.add(FinishedWrite(run=write.run, has_undo=False, outcome=outcome, **about))


def undo_of(write: FinishedWrite) -> WriteInput:
    return WriteInput(call=_call_of(write), undoes=(write.outcome.output or NULL).reference())


def add_undone(root: RunState, write: FinishedWrite) -> None:
    root.apply(e.Undone(write=root.writes.made.index(write), step=write.step, tool=write.tool))


def _call_of(write: FinishedWrite) -> ToolCall:
    args = (write.outcome.args or NULL).reference()
    return ToolCall(step=write.step, tool=write.tool, digest=write.digest, key=write.key, args=args)


def _own_open_writes(state: RunState, origin: str, *, is_root: bool) -> Iterator[OpenWrite]:
    run = RunRef(id=state.id, root=state.started.root or state.id, origin=origin)
    for name, record in state.steps.items():
        node, tool = record.node, state.tool_of(record.node)
        for item in record.started if tool and tool.writes else ():
            outcome = record.outcome if item is None else record.items.get(item)
            if (node.each and item is None) or (outcome and outcome.status != "unknown"):
                continue
            prepared = record.calls[item or 0] if record.calls else state.approvals.cleared.get(call_id(name, item))
            call = call_of(run, state, node, prepared or PreparedCall(step=name, item=item, tool=node.tool))
            if outcome:
                call = call.model_copy(update={"key": outcome.key or call.key, "args": outcome.args or call.args})
            scope = None if call.args else scope_of(state, node.sources)
            yield OpenWrite(state.id, call, scope, (name, item) if is_root else None)
