"""Operations: the activities that a workflow may call, each with what it takes and gives."""

from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

from ..data import Flag, Frozen, Json, JsonObject
from ..journal import Batch
from ..runs.events import Event
from ..settings import Agent
from ..tools import ToolSpec
from ..values import Value
from .workflows import RunRef

Task = TypeVar("Task", bound=Frozen)
Result = TypeVar("Result", bound=Frozen)

OUTAGE = "StoreUnavailable"
"""The type of the failure with which an activity says that it did nothing, for want of the run's store."""


@dataclass(frozen=True)
class Operation(Generic[Task, Result]):
    name: str
    takes: type[Task]
    gives: type[Result]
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


class Nothing(Frozen):
    pass


class Events(Frozen):
    events: tuple[Event, ...] = ()


class Given(Frozen):
    """A workflow's input, unread: it may be anything that someone typed."""

    input: Json = None


class Beginning(Events):
    run: RunRef
    sealed: Flag = False
    """These are all of the run's events, from the journal: a workflow task ended the run, and was then lost."""


class Sealing(Frozen):
    batch: Batch
    deadline: float
    """In seconds since the epoch. Until then, the run's first workflow task cannot have been given up."""


class Sealed(Frozen):
    done: bool


class Brief(Frozen):
    """What activities need of the configuration, as it was when the run started."""

    agent: Agent
    tools: dict[str, ToolSpec]
    roster: Value | None = None
    """The `Roster` of its tree, if it has other agents."""


class Page(Frozen):
    start: int


class EditedPlan(Frozen):
    plan: JsonObject | str


class Kept(Frozen):
    value: Value


BEGIN = Operation("jalon.begin", Given, Beginning, attempts=4)
RECORD = Operation("jalon.record", Nothing, Nothing, attempts=0)
SEAL = Operation("jalon.seal", Sealing, Sealed, attempts=1)
RECALL = Operation("jalon.recall", Page, Events, attempts=0)
CHECK_EDIT = Operation("jalon.check_edit", EditedPlan, Events, journalled=True)
UPDATE_CACHE = Operation("jalon.update_cache", Nothing, Nothing, journalled=True)
