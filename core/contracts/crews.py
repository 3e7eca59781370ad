"""What crews, child runs and the channel between agents hand to activities and to each other."""

from typing import Literal

from ..data import Flag, Frozen, JsonObject
from ..runs.calls import Outcome, Prepared
from ..runs.events import ChildEnded, Event
from ..runs.report import Report
from ..values import Value
from .advice import Consultation, consultation
from .operations import Beginning, Given, Kept, Nothing, Operation
from .workflows import Request, RunRef


class CrewRequest(Request):
    crew: JsonObject | str = {}
    """A crew, or the text of a crew file."""


class Commission(Frozen):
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


class Assignment(Frozen):
    """The input of a child run."""

    assigned: RunRef
    events: tuple[Event, ...]


class Settlement(Report):
    """The result of a child run: all that its parent needs, as a partial report."""

    ending: ChildEnded


class AboutTask(Consultation):
    task: str


class Message(Frozen):
    """What one agent sends another."""

    id: str
    sender: str
    recipient: str
    intent: str
    text: str


class Letter(Consultation):
    """A message to answer, whose text may be large."""

    id: str
    sender: str
    recipients: tuple[str, ...]
    intent: str
    text: Value
    timeout: float


class Addressing(Frozen):
    id: str
    call: Prepared


class Addressed(Frozen):
    """What a call to `delegate_work`, `spawn_agent`, `ask_agent` or `broadcast` comes to."""

    intent: str | None = None
    """None for a spawn, which is no message."""
    recipient: str | None = None
    text: str = ""
    error: str | None = None
    commission: Commission | None = None
    alongside: int = 0
    """How many children that are not waited for the agent has asked for at once, from this one on."""
    for_handlers: Letter | None = None
    for_model: Letter | None = None


BEGIN_CREW = Operation("jalon.begin_crew", Given, Beginning, attempts=4)
CLAIM = consultation("jalon.claim", AboutTask)
REVIEW = consultation("jalon.review", AboutTask)
COMMISSION = Operation("jalon.commission", AboutTask, Commission, journalled=True, abandonable=True)
GATHER = Operation("jalon.gather", Nothing, Kept, journalled=True)
ADDRESS = Operation("jalon.address", Addressing, Addressed, journalled=True, abandonable=True)
HANDLE = Operation("jalon.handle", Letter, Outcome, abandonable=True)
CLARIFY = consultation("jalon.clarify", Letter)
