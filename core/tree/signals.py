"""What the runs of one tree send each other, and which of it they refuse. Anyone could have sent a signal."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field, ValidationError

from ..approvals.decisions import Cancel, GateDecision, Pause, Receipt, Resume
from ..base.data import Flag, Frozen, clip
from ..base.errors import faults_of
from ..base.values import Allowance
from ..contracts.calls import WriteInput
from ..contracts.workflows import RunRef
from ..reports.gate_listings import gate_listing
from ..reports.gates import gate_report
from ..reports.temporal_details import details_of
from ..runs.calls import FinishedWrite, Outcome
from ..runs.events import (
    ChildEnded,
    ChildSpent,
    ChildStarted,
    Decided,
    EventReceived,
    GateClosed,
    GateOpened,
    Messaged,
    Refused,
    Responded,
    Told,
    Voted,
    WaitBegan,
    WaitEnded,
    WritesHandedOver,
)
from ..runs.state import RunState
from ..runs.tree_state import is_within
from ..runs.write_record import WriteRecord
from ..waits.wait import Wait

TREE_SIGNAL = "jalon.note"
"""The name of the signal."""

Shared: TypeAlias = (
    GateOpened | GateClosed | ChildStarted | ChildSpent | ChildEnded | Messaged | Responded | WaitBegan | WaitEnded
)
"""The events of a child that its root records too."""


WRITES_PER_PAGE = 500
SERIES_AFTER = 100
"""Once a tree has made so many writes, a child gets the lock for a series, since each grant costs history."""
SERIES_WRITES = 100


class Join(Frozen):
    """A child has begun. The reply brings its mail."""

    kind: Literal["join"] = "join"


class Share(Frozen):
    kind: Literal["share"] = "share"
    event: Annotated[Shared, Field(discriminator="type")]


class Lock(Frozen):
    """The reply comes when no other run of the tree is writing."""

    kind: Literal["lock"] = "lock"
    write: WriteInput
    has_undo: bool
    since: int = 0
    """How many events the sender has."""

    def finished(self, run: str, outcome: Outcome) -> FinishedWrite | None:
        """What the root must remember of it."""
        if self.write.undoes or outcome.status not in ("completed", "unknown"):
            return None
        call, kept = self.write.call, outcome.light()
        return FinishedWrite(
            run=run, step=call.step, tool=call.tool, digest=call.digest, has_undo=self.has_undo, outcome=kept
        )


class Unlock(Frozen):
    """Gives the lock back, or gives up waiting for it."""

    kind: Literal["unlock"] = "unlock"
    write: FinishedWrite | None = None
    undid: Flag = False
    """The lock was for an undo, which succeeded."""
    writes: tuple[FinishedWrite, ...] = ()
    """Those of a series, with the keys of those that it has `undone`."""
    undone: tuple[str, ...] = ()


class Recall(Frozen):
    """Another run waits for the lock, which the recipient has for a series."""

    kind: Literal["recall"] = "recall"


class ListWrites(Frozen):
    """Asks the root what an ended child of the sender's wrote. The reply has a page of that, or nothing."""

    kind: Literal["list_writes"] = "list_writes"
    child: str
    start: int = 0


class Decide(Frozen):
    """A person's decision, for the child whose gate it answers. The reply says what came of it."""

    kind: Literal["decide"] = "decide"
    decision: Annotated[GateDecision, Field(discriminator="signal")]


class Steer(Frozen):
    kind: Literal["steer"] = "steer"
    decision: Annotated[Pause | Resume | Cancel, Field(discriminator="signal")]


class Tell(Frozen):
    kind: Literal["tell"] = "tell"
    told: Annotated[Told | EventReceived, Field(discriminator="type")]


class TreeReply(Frozen):
    kind: Literal["reply"] = "reply"
    events: tuple[Annotated[Told | Decided | Voted | Refused | WritesHandedOver, Field(discriminator="type")], ...] = ()
    """For the run that asked to record."""
    series: int | None = None
    """The lock is granted for up to so many writes, and not for one."""


Body: TypeAlias = Join | Share | Lock | Unlock | Recall | ListWrites | Decide | Steer | Tell | TreeReply


class TreeSignal(Frozen):
    origin: str
    sender: str
    id: str
    """A reply has that of its request, and an unlock that of its lock."""
    body: Annotated[Body, Field(discriminator="kind")]


def read_tree_signal(
    run: RunRef, state: RunState, arguments: list[bytes], sender: str | None = None
) -> TreeSignal | Receipt:
    """The signal if this run may act on it, or its refusal. `sender` is the workflow that sent it: "" is a client."""
    try:
        # Twice, since what could not be read back must not reach the journal.
        signal = TreeSignal.model_validate_json(TreeSignal.model_validate_json(b",".join(arguments)).wire())
    except ValidationError as error:
        return refused(f"malformed ({faults_of(error)})")
    except ValueError as error:
        return refused(f"malformed ({error})")
    fits = _fits_root if run.root == run.id else _fits_child
    if sender not in (None, signal.sender) or signal.origin != run.origin or not fits(run, state, signal):
        return refused(f'"{signal.sender}" is not a run that may send this {signal.body.kind} here')
    return signal


def refused(reason: str) -> Receipt:
    return Receipt(
        status="refused", signal=TREE_SIGNAL, reason=clip(f"{reason}: only Jalon's own runs send this signal")
    )


def heard(message: Messaged) -> Told:
    origins = (f"a message from agent {message.sender}",) if message.origins is None else message.origins
    return Told(text=f'The agent "{message.sender}" tells all the others: {message.text}', origins=origins)


def _fits_child(run: RunRef, _: RunState, signal: TreeSignal) -> bool:
    match signal.body:
        case Steer():
            return signal.sender == run.id.rpartition("/")[0]
        case Decide() | Tell() | Recall():
            return signal.sender == run.root
        case TreeReply(events=events):
            return signal.sender == run.root and all(isinstance(event, Told | WritesHandedOver) for event in events)
        case _:
            return False


def _fits_root(_: RunRef, state: RunState, signal: TreeSignal) -> bool:
    sender = signal.sender
    if not state.tree.is_live(sender):
        return False
    match signal.body:
        case Join() | Lock() | Unlock() | TreeReply(events=(Refused(),)):
            return True
        case TreeReply(events=(Decided(decision=decision) | Voted(decision=decision),)):
            return (gate := state.gates.get(getattr(decision, "gate", ""))) is not None and gate.run == sender
        case ListWrites(child=child):
            return child in state.tree.children and state.tree.children[child].start.parent == sender
        case Share(event=event):
            return _is_its_own(state, sender, event)
        case _:
            return False


def _is_its_own(state: RunState, sender: str, event: Shared) -> bool:
    tree = state.tree
    match event:
        case GateOpened(gate=gate):
            return gate.run == sender and gate.id not in (*state.gates, *state.closed) and _can_be_shown(event)
        case GateClosed(gate=gate):  # the root may have closed it first, as expired
            return gate in state.closed or (gate in state.gates and state.gates[gate].run == sender)
        case ChildStarted(child=child):
            is_new = child not in tree.children and event.task is None
            return is_new and event.parent == sender and is_within(child, sender)
        case ChildSpent():
            return event.child == sender
        case ChildEnded(child=child):
            return tree.is_live(child) and tree.children[child].start.parent == sender
        case WaitBegan(wait=Wait(run=run)) | WaitEnded(run=run):
            return run == sender
        case Messaged():
            return event.run == sender and event.id not in tree.messages
        case Responded():
            return event.id in tree.messages and tree.messages[event.id].run == sender


def _can_be_shown(opened: GateOpened) -> bool:
    """A gate's values are plain data, which no model checks."""
    try:
        details_of(RunState("", [opened]), None)
        gate_listing(opened.gate, "", "")
        gate_report(opened.gate, WriteRecord(), Allowance(2**62).read)
    except (LookupError, TypeError, ValueError, AttributeError):
        return False
    return True
