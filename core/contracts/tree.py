"""What child runs, and agents that talk, hand to activities and to each other."""

from typing import Literal

from ..approvals.decisions import Decision
from ..approvals.votes import Signatory
from ..base.data import Flag, Frozen
from ..base.parcels import Parcel
from ..base.values import Value
from ..kinds import Event
from ..reports.report import Report
from ..runs.calls import FinishedWrite, Outcome, PreparedCall
from ..runs.events import ChildEnded
from .activities import ActivitySpec
from .calls import WriteInput
from .model_calls import ModelCallInput, model_activity
from .workflows import RunRef


class ChildSpec(Frozen):
    """A child run that lacks only its id and its lease."""

    how: Literal["task", "delegation", "spawn"]
    agent: str
    title: str
    task: str | None = None
    levels: int = 1
    """The depth that it takes up."""
    begets: Flag = False
    """It may have children, and so a use for a share of the spawns."""
    seconds: float | None = None
    """The most working time that it may have."""
    events: tuple[Event, ...]
    """Its first, from `Started` on."""


class ChildInput(Frozen):
    """The input of a child run."""

    assigned: RunRef
    events: tuple[Event, ...]
    whole: Parcel | None = None
    """This input with its events, if they are too large to come with it."""


class ChildResult(Report):
    """The result of a child run: all that its parent needs, as a partial report."""

    ending: ChildEnded
    whole: Parcel | None = None
    """The ending with its lists, if they are too large to come with it."""


class Message(Frozen):
    """What one agent sends another."""

    id: str
    sender: str
    recipient: str
    intent: str
    text: str


class MessageInput(ModelCallInput):
    """A message to answer, whose text may be large."""

    id: str
    sender: str
    recipients: tuple[str, ...]
    intent: str
    text: Value
    timeout: float


class AddressInput(Frozen):
    id: str
    call: PreparedCall


class AddressResult(Frozen):
    """What a call to `delegate_work`, `spawn_agent`, `ask_agent` or `broadcast` comes to."""

    intent: str | None = None
    """None for a spawn, which is no message."""
    recipient: str | None = None
    text: str = ""
    error: str | None = None
    commission: ChildSpec | None = None
    alongside: int = 0
    """How many children that are not waited for the agent has asked for at once, from this one on."""
    for_handlers: MessageInput | None = None
    for_model: MessageInput | None = None


class SendersInput(Frozen):
    """The last so many of the tree's signals in the run's history, up to an event. Or else a signed decision."""

    signals: int = 0
    up_to_event: int = 0
    decision: Decision | None = None
    votes: tuple[Decision, ...] = ()
    """Those that its gate has already."""


class Senders(Frozen):
    senders: tuple[str, ...] = ()
    """In order: the id of the workflow that sent each, or "" if a client did."""
    signatory: Signatory | None = None
    refusal: str | None = None
    """Why the decision has none."""
    voters: tuple[Signatory | None, ...] = ()
    """What each vote's signature proves today."""


class UnreportedInput(Frozen):
    run: str
    since: int
    """How many events it had when it asked for the lock."""


class StartedWrite(Frozen):
    write: WriteInput
    has_undo: bool


class UnreportedWrites(Frozen):
    finished: tuple[FinishedWrite, ...] = ()
    undone: tuple[str, ...] = ()
    """By key."""
    started: tuple[StartedWrite, ...] = ()
    """The journal does not say what came of these."""


FIND_UNREPORTED = ActivitySpec("jalon.find_unreported", UnreportedInput, UnreportedWrites, attempts=0)
FIND_SENDERS = ActivitySpec("jalon.find_senders", SendersInput, Senders, attempts=0)
ADDRESS = ActivitySpec("jalon.address", AddressInput, AddressResult, journalled=True, abandonable=True)
HANDLE = ActivitySpec("jalon.handle", MessageInput, Outcome, abandonable=True)
CLARIFY = model_activity("jalon.clarify", MessageInput)
