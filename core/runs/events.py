"""Everything that can happen in a run. Journals hold these for good: add to them, and change nothing."""

from datetime import datetime
from functools import cache
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, TypeAdapter

from ..budget import Dimension, Lease, Limits, Usage
from ..crews.events import CrewEvent
from ..data import Flag, Frozen, JsonObject
from ..journal import RunKind
from ..panels.inquiry import PanelEvent
from ..plans.outline import Outline
from ..settings import TIERS, Options
from ..tools import PinnedTool
from ..values import Value
from ..verdicts import Verdict
from .calls import FinishedWrite, Outcome, Prepared
from .decisions import Decision, Receipt
from .gates import Gate
from .modes import ModeChoice

Phase: TypeAlias = Literal["planning", "running", "verifying"]
Final: TypeAlias = Literal["completed", "failed", "rejected", "expired", "exhausted", "cancelled"]
Status: TypeAlias = Phase | Literal["waiting", "paused"] | Final
Cause: TypeAlias = Literal["rejection", "guidance", "failed_step", "failed_verdict", "stage"]


class Setup(Frozen):
    """What the configuration said when the run started. Nothing later reads it again."""

    agent: str = ""
    options: Options = Options()
    limits: Limits = TIERS["assisted"].limits
    tools: dict[str, PinnedTool] = {}
    brief: Value | None = None
    """The `Brief`: the whole agent and its tools' descriptors, for activities."""
    models: dict[str, str] = {}
    """By role, for those that have one."""
    max_iterations: int | None = None
    hooks: tuple[str, ...] = ()
    searchable: bool = False
    """The namespace has Jalon's search attributes. Setting one that it lacks would leave the run stuck."""

    @property
    def gated(self) -> bool:
        return TIERS[self.options.tier].gated

    @property
    def verified(self) -> bool:
        return TIERS[self.options.tier].critic


class Happening(Frozen):
    at: str = ""


class Started(Happening):
    type: Literal["started"] = "started"
    run: str
    kind: RunKind = "run"
    root: str | None = None
    title: str = ""
    request: Value = Value.of("")
    inputs: Value = Value.of({})
    setup: Setup = Field(default_factory=Setup)


class ModeChosen(Happening):
    type: Literal["mode_chosen"] = "mode_chosen"
    choice: ModeChoice


class PlanRevised(Happening):
    type: Literal["plan_revised"] = "plan_revised"
    origin: Literal["supplied", "planner", "cache", "edit"]
    outline: Outline
    layout: Value
    cache_key: str | None = None
    cached_at: datetime | None = None


class SetBack(Happening):
    """The current revision will not be the last."""

    type: Literal["set_back"] = "set_back"
    cause: Cause
    detail: str
    unapproved: Flag = False
    """It had yet to pass its gate."""


class Approved(Happening):
    """The current revision may run."""

    type: Literal["approved"] = "approved"
    gate: str
    by: str | None = None
    cleared: tuple[str, ...] = ()
    """Calls that were approved with their real arguments."""
    skipped: tuple[str, ...] = ()


class TurnTaken(Happening):
    type: Literal["turn_taken"] = "turn_taken"
    transcript: Value
    outline: Outline
    heard: int = 0
    """How many of the waiting messages the model was given."""


class Told(Happening):
    """Words that reach the model at its next turn."""

    type: Literal["told"] = "told"
    text: str
    due: Flag = False
    """The agent must hear them before its answer is final."""


class ModelCalled(Happening):
    type: Literal["model_called"] = "model_called"
    usage: Usage
    faults: tuple[str, ...] = ()


class CallsReady(Happening):
    """What a step will call, if those who must confirm it do."""

    type: Literal["calls_ready"] = "calls_ready"
    step: str
    calls: tuple[Prepared, ...]


class StepStarted(Happening):
    type: Literal["step_started"] = "step_started"
    step: str
    item: int | None = None
    tool: str | None = None
    """Set when a tool call is charged: not for a model's answer, nor for a `for_each` as a whole."""


class StepFinished(Happening):
    type: Literal["step_finished"] = "step_finished"
    step: str
    item: int | None = None
    tool: str | None = None
    outcome: Outcome


class WriteRetried(Happening):
    """An attempt at a write did not report back, and this is why another is safe."""

    type: Literal["write_retried"] = "write_retried"
    step: str
    reason: str


class GateOpened(Happening):
    type: Literal["gate_opened"] = "gate_opened"
    gate: Gate


class GateClosed(Happening):
    """A gate closed without a decision."""

    type: Literal["gate_closed"] = "gate_closed"
    gate: str
    how: Literal["expired", "settled", "withdrawn"]


class Decided(Happening):
    type: Literal["decided"] = "decided"
    decision: Decision


class Refused(Happening):
    type: Literal["refused"] = "refused"
    receipt: Receipt


class Concluded(Happening):
    type: Literal["concluded"] = "concluded"
    result: Value


class Judged(Happening):
    type: Literal["judged"] = "judged"
    verdict: Verdict


class ChildStarted(Happening):
    """Like the other events about a child, both its parent and its root record it."""

    type: Literal["child_started"] = "child_started"
    child: str
    parent: str
    how: Literal["task", "delegation", "spawn"]
    agent: str
    title: str
    task: str | None = None
    """The crew's task at which it is an attempt."""
    lease: Lease


class ChildSpent(Happening):
    """So far, for those who watch."""

    type: Literal["child_spent"] = "child_spent"
    child: str
    spent: dict[Dimension, int | float]


class ChildEnded(Happening):
    type: Literal["child_ended"] = "child_ended"
    child: str
    status: Final
    reason: str | None = None
    exhausted: Dimension | None = None
    spent: dict[Dimension, int | float] | None = None
    """None if it died without reporting."""
    usage: tuple[Usage, ...] = ()
    output: Value | None = None
    verdict: Verdict | None = None


class Inherited(Happening):
    """The writes of earlier attempts at the work that this run is a part of. It reuses their results."""

    type: Literal["inherited"] = "inherited"
    writes: tuple[FinishedWrite, ...]


class ChildWrote(Happening):
    """The root keeps every write of its tree, in order, so that it can undo them."""

    type: Literal["child_wrote"] = "child_wrote"
    write: FinishedWrite


class Stopping(Happening):
    """No more steps will start."""

    type: Literal["stopping"] = "stopping"
    status: Final
    reason: str | None = None
    exhausted: Dimension | None = None
    undo: Flag = False


class Undone(Happening):
    type: Literal["undone"] = "undone"
    write: int
    """Its position among the run's finished writes."""
    step: str
    tool: str
    error: str | None = None


class Ended(Happening):
    type: Literal["ended"] = "ended"
    status: Final
    reason: str | None = None


Event: TypeAlias = Annotated[
    Started
    | ModeChosen
    | PlanRevised
    | SetBack
    | Approved
    | TurnTaken
    | Told
    | ModelCalled
    | CallsReady
    | StepStarted
    | StepFinished
    | WriteRetried
    | GateOpened
    | GateClosed
    | Decided
    | Refused
    | Concluded
    | Judged
    | ChildStarted
    | ChildSpent
    | ChildEnded
    | Inherited
    | CrewEvent
    | ChildWrote
    | PanelEvent
    | Stopping
    | Undone
    | Ended,
    Field(discriminator="type"),
]


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def journalled(event: Event) -> Event:
    """The event as the journal keeps it: with arguments in full, and results by their digest."""
    match event:
        case StepFinished(outcome=Outcome(output=Value() as output)):
            outcome = event.outcome.model_copy(update={"output": output.reference()})
            return event.model_copy(update={"outcome": outcome})
        case ChildEnded(output=Value() as output):
            return event.model_copy(update={"output": output.reference()})
        case Concluded():
            return event.model_copy(update={"result": event.result.reference()})
        case _:
            return event


def read_event(data: JsonObject) -> Event:
    return _adapter().validate_python(data)
