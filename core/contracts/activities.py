"""The activities that a workflow may start, each with its input and its output."""

from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

from ..base.data import Flag, Frozen, Json, JsonObject
from ..base.limits import MAX_PAYLOAD_BYTES
from ..base.parcels import Page, Parcel
from ..base.tools import ToolSpec
from ..base.values import Value
from ..config.policy import Policy
from ..config.settings import Agent
from ..journal.batches import Batch
from ..kinds import Event
from .workflows import RunRef

Input = TypeVar("Input", bound=Frozen)
Output = TypeVar("Output", bound=Frozen)

OUTAGE = "StoreUnavailable"
"""The type of the failure with which an activity says that it did nothing, for want of the run's store."""


@dataclass(frozen=True)
class ActivitySpec(Generic[Input, Output]):
    name: str
    input: type[Input]
    output: type[Output]
    _: KW_ONLY
    attempts: int = 20
    """Temporal's, which make up for lost workers. 0 is no limit."""
    journalled: bool = False
    """Every event so far must be in the journal before it starts."""
    shares_commit: bool = False
    """The events that it carries wait for its own first commit, instead of having one before it starts."""
    abandonable: bool = False
    """A cancelled run need not wait for it."""


class Envelope(Frozen):
    """Every activity's second argument."""

    run: RunRef
    execution: str
    """Temporal's run id when the activity was scheduled. After a reset, it may be retried under another."""
    batch: Batch | None = None
    stored_batch: Parcel | None = None
    room: int | None = None
    """For a local activity's result, in the message that it shares with others."""

    @property
    def largest_result(self) -> int:
        return self.room or MAX_PAYLOAD_BYTES


class Nothing(Frozen):
    pass


class Events(Frozen):
    events: tuple[Event, ...] = ()


class RawInput(Frozen):
    """A workflow's input, unread: it may be anything that someone typed."""

    input: Json = None


class StartResult(Events):
    run: RunRef
    sealed: Flag = False
    """These are all of the run's events, from the journal: a workflow task ended the run, and was then lost."""


class SealInput(Frozen):
    batch: Batch
    deadline: float
    """In seconds since the epoch. Until then, the run's first workflow task cannot have been given up."""


class SealResult(Frozen):
    done: bool


class AgentSnapshot(Frozen):
    """What activities need of the configuration, as it was when the run started."""

    agent: Agent
    tools: dict[str, ToolSpec]
    policies: tuple[Policy, ...] = ()
    """Its own, and those of the runs above it."""
    roster: Value | None = None
    """The `AgentRegistry` of its tree, if it has other agents."""


class LoadJournalInput(Frozen):
    start: int


class EditedPlan(Frozen):
    plan: JsonObject | str | None = None
    set: JsonObject | None = None
    gate: str = ""


class ValueResult(Frozen):
    value: Value


BEGIN = ActivitySpec("jalon.begin", RawInput, StartResult, attempts=4)
RECORD = ActivitySpec("jalon.record", Nothing, Nothing, attempts=0)
SEAL = ActivitySpec("jalon.seal", SealInput, SealResult, attempts=1)
LOAD_JOURNAL = ActivitySpec("jalon.recall", LoadJournalInput, Events, attempts=0)
PUT_PAGE = ActivitySpec("jalon.put_page", Page, Value, attempts=0)
GET_PAGE = ActivitySpec("jalon.get_page", Value, Page, attempts=0)
AWAIT_STORE = ActivitySpec("jalon.await_store", Nothing, Nothing, attempts=0)
FIND_FORGOTTEN = ActivitySpec("jalon.find_forgotten", Nothing, Events)
CHECK_EDIT = ActivitySpec("jalon.check_edit", EditedPlan, Events, journalled=True, abandonable=True)
UPDATE_CACHE = ActivitySpec("jalon.update_cache", Nothing, Nothing, journalled=True)
