"""What can happen in a run of any kind. Journals hold these for good: add to them, and change nothing."""

import operator
from datetime import datetime, timedelta
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from ..approvals.decisions import Approve, Decision, Receipt, Resolve
from ..approvals.gates import Gate
from ..approvals.votes import Electorate, Signatory
from ..base.budget import Dimension, Lease, Limits, Usage
from ..base.data import Flag, Frozen
from ..base.tools import PinnedTool
from ..base.values import Value
from ..config.policy import OnUntrusted
from ..config.settings import TIERS, Options
from ..journal.batches import RunKind
from ..plans.compiled import CompiledPlan, Node
from ..policy.origins import Origins, SavedOrigins, Untrusted
from ..retries.links import RetryOf
from ..waits.wait import Wait
from .calls import FinishedWrite, Outcome, PreparedCall
from .modes import ModeChoice
from .verdicts import Verdict

Phase: TypeAlias = Literal["planning", "running", "verifying"]
Final: TypeAlias = Literal["completed", "failed", "rejected", "expired", "exhausted", "cancelled"]
Status: TypeAlias = Phase | Literal["waiting", "paused"] | Final
Cause: TypeAlias = Literal["rejection", "guidance", "failed_step", "failed_verdict", "stage"]
Lapsed: TypeAlias = Annotated[tuple[str, ...], Field(exclude_if=operator.not_)]
"""The earlier voters at a gate who no longer count, since they have lost their key or a group."""


VERSION = 2


class Setup(Frozen):
    """What the configuration said when the run started. Nothing later reads it again."""

    version: int = 1
    """Of the engine when the run started. A run in flight must not replay a step that a later one added."""
    agent: str = ""
    options: Options = Options()
    limits: Limits = TIERS["assisted"].limits
    tools: dict[str, PinnedTool] = {}
    brief: Value | None = None
    """The `AgentSnapshot`: the whole agent and its tools' descriptors, for activities."""
    models: dict[str, str] = {}
    """By role, for those that have one."""
    max_iterations: int | None = None
    hooks: tuple[str, ...] = ()
    notify: int | None = None
    """How many URLs are told of a gate."""
    remind_after: timedelta | None = None
    approvers: Electorate | None = None
    """Set if only signed decisions count."""
    policy: Flag = False
    """It is held to one, whose rules are in the `AgentSnapshot`."""
    untrusted: OnUntrusted | None = None
    hide_untrusted: Flag = False
    outside: Flag = False
    """It makes a caller's one call, or follows an outside model's plan. Judging and planning again are the caller's."""
    searchable: bool = False
    """The namespace has Jalon's search attributes. Setting one that it lacks would leave the run stuck."""

    @property
    def gated(self) -> bool:
        return TIERS[self.options.tier].gated

    @property
    def edits_approve(self) -> bool:
        """Whoever changes a call has approved it, unless rules or other people have a say."""
        return not (self.policy or self.approvers)

    @property
    def verified(self) -> bool:
        return TIERS[self.options.tier].critic and not self.outside


class Requester(Frozen):
    name: str
    proved: Flag = False
    """Otherwise the name is only claimed."""
    signed_by: Signatory | None = None
    signature: str | None = None
    run: str | None = None
    """In a retry: the first run, which is the one that they asked for."""


class BaseEvent(Frozen):
    at: str = ""


class Started(BaseEvent):
    type: Literal["started"] = "started"
    run: str
    kind: RunKind = "run"
    root: str | None = None
    thread: str | None = None
    """Only a root has one."""
    joined: str | None = None
    """The run that has an equal write, in place of which this one makes none."""
    title: str = ""
    request: Value = Value.of("")
    inputs: Value = Value.of({})
    untrusted: Untrusted | None = None
    """Set if the run traces where its values come from."""
    given: dict[str, str] = {}
    """A digest of each part of what the run was asked, by which a client tells whether it attaches to the same work."""
    requester: Requester | None = None
    """Of the root."""
    asked: Value | None = None
    """At a root: the parts of its request that no other field has, for a retry."""
    retry: RetryOf | None = None
    setup: Setup = Field(default_factory=Setup)


class ThreadJoined(BaseEvent):
    """The earlier runs of its thread are over."""

    type: Literal["thread_joined"] = "thread_joined"
    history: Value | None = None
    """The `History` that its models are shown."""
    origins: Origins = ()
    cost_left: float | None = None
    """Of the thread's cap."""


class ModeChosen(BaseEvent):
    type: Literal["mode_chosen"] = "mode_chosen"
    choice: ModeChoice


class PlanRevised(BaseEvent):
    type: Literal["plan_revised"] = "plan_revised"
    origin: Literal["supplied", "planner", "cache", "edit"]
    outline: CompiledPlan
    layout: Value
    cache_key: str | None = None
    cached_at: datetime | None = None
    worded: Flag = False
    """Its result is a model's words, which take for granted that its writes are made."""
    only_looks: Flag = False
    """It is a planner's stage of reads."""


class SetBack(BaseEvent):
    """The current revision will not be the last."""

    type: Literal["set_back"] = "set_back"
    cause: Cause
    detail: str
    unapproved: Flag = False
    """It had yet to pass its gate."""
    missed: Flag = False
    """The step that failed was in a stage that only looks."""


class Approved(BaseEvent):
    """The current revision may run."""

    type: Literal["approved"] = "approved"
    gate: str
    by: str | None = None
    cleared: tuple[str, ...] = ()
    """Calls that were approved with their real arguments."""
    skipped: tuple[str, ...] = ()


class GateWaived(BaseEvent):
    """Under a policy: no write of the current revision is known to need a person."""

    type: Literal["gate_waived"] = "gate_waived"


class DryRunEnded(BaseEvent):
    type: Literal["dry_run_ended"] = "dry_run_ended"
    planned: Value
    """Each `PlannedCall` that was not made."""


class TurnTaken(BaseEvent):
    type: Literal["turn_taken"] = "turn_taken"
    transcript: Value
    outline: CompiledPlan
    heard: int = 0
    """How many of the waiting messages the model was given."""


class Told(BaseEvent):
    """Words that reach the model at its next turn."""

    type: Literal["told"] = "told"
    text: str
    due: Flag = False
    """The agent must hear them before its answer is final."""
    origins: Origins = ()


class ModelCalled(BaseEvent):
    type: Literal["model_called"] = "model_called"
    usage: Usage
    faults: tuple[str, ...] = ()
    exchange: Value | None = None
    """The request and its reply, as `exchanges.stored_form` keeps them."""


class CallExtracted(BaseEvent):
    """A model has filled in one item of a step, and others are still to come."""

    type: Literal["call_extracted"] = "call_extracted"
    call: PreparedCall


class CallsReady(BaseEvent):
    """What a step will call, if those who must confirm it do."""

    type: Literal["calls_ready"] = "calls_ready"
    step: str
    calls: tuple[PreparedCall, ...]
    filtered_out: int = Field(default=0, exclude_if=operator.not_)
    """How many items of its `for_each` have no call, because its `when` was false."""


class CallsEdited(BaseEvent):
    """A step's calls, after a person has changed an argument at its confirm gate."""

    type: Literal["calls_edited"] = "calls_edited"
    step: str
    calls: tuple[PreparedCall, ...]
    approved: tuple[str, ...] = ()
    """The calls of that gate, if the edit counts as its approval."""


class StepStarted(BaseEvent):
    type: Literal["step_started"] = "step_started"
    step: str
    item: int | None = None
    tool: str | None = None
    """Set when a tool call is charged: not for a model's answer, nor for a `for_each` as a whole."""


class StepFinished(BaseEvent):
    type: Literal["step_finished"] = "step_finished"
    step: str
    item: int | None = None
    tool: str | None = None
    outcome: Outcome


class WriteRetried(BaseEvent):
    """An attempt at a write did not report back, and this is why another is safe."""

    type: Literal["write_retried"] = "write_retried"
    step: str
    reason: str


class WaitBegan(BaseEvent):
    """Like the end of a wait, both its run and its root record it."""

    type: Literal["wait_began"] = "wait_began"
    wait: Wait


class WaitEnded(BaseEvent):
    type: Literal["wait_ended"] = "wait_ended"
    run: str
    step: str
    took_event: Flag = False


class EventReceived(BaseEvent):
    """From another system, for `wait_for_event`."""

    type: Literal["event_received"] = "event_received"
    name: str
    id: str | None = None
    data: Value = Value.of(None)
    repeated: Flag = False
    receipt: Receipt | None = None
    """None in a child, which was handed the event by its root."""


class GateOpened(BaseEvent):
    type: Literal["gate_opened"] = "gate_opened"
    gate: Gate


class GateClosed(BaseEvent):
    """A gate closed without a decision."""

    type: Literal["gate_closed"] = "gate_closed"
    gate: str
    how: Literal["expired", "settled", "withdrawn"]


class Decided(BaseEvent):
    type: Literal["decided"] = "decided"
    decision: Decision
    signatory: Signatory | None = None
    lapsed: Lapsed = ()


class Voted(BaseEvent):
    """A decision that counts, at a gate that needs more."""

    type: Literal["voted"] = "voted"
    decision: Annotated[Approve | Resolve, Field(discriminator="signal")]
    signatory: Signatory
    lapsed: Lapsed = ()


class Reminded(BaseEvent):
    type: Literal["reminded"] = "reminded"
    gate: str


class Refused(BaseEvent):
    type: Literal["refused"] = "refused"
    receipt: Receipt


class Concluded(BaseEvent):
    type: Literal["concluded"] = "concluded"
    result: Value


class Answered(BaseEvent):
    """What a person is told of the work, in words written after it."""

    type: Literal["answered"] = "answered"
    text: Value | None = None
    """None if no model could write it."""


class Warned(BaseEvent):
    """Something that did not stop the run, and that whoever reads its result should know."""

    type: Literal["warned"] = "warned"
    text: str


class Judged(BaseEvent):
    type: Literal["judged"] = "judged"
    verdict: Verdict


class ChildStarted(BaseEvent):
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


class ChildSpent(BaseEvent):
    """So far, for those who watch."""

    type: Literal["child_spent"] = "child_spent"
    child: str
    spent: dict[Dimension, int | float]


class ChildEnded(BaseEvent):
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
    origins: Origins = ()
    """The untrusted origins of all that it saw, and so of what it says."""
    wrote: Flag = False
    """It, or a run under it, made a write or may have."""
    reused: tuple[str, ...] = ()
    """The keys of the inherited writes that it reused."""


class WritesHandedOver(BaseEvent):
    """What a child and the runs under it wrote, from the root's record. It comes before the child's end."""

    type: Literal["writes_handed_over"] = "writes_handed_over"
    child: str
    writes: tuple[FinishedWrite, ...]


class WritesForgotten(BaseEvent):
    """The run was reset, and these `FinishedWrite`s were standing by then."""

    type: Literal["writes_forgotten"] = "writes_forgotten"
    writes: Value


class Inherited(BaseEvent):
    """The writes of earlier attempts at the work that this run is a part of. It reuses their results."""

    type: Literal["inherited"] = "inherited"
    writes: tuple[FinishedWrite, ...]


class ChildWrote(BaseEvent):
    """The root keeps every write of its tree, in order, so that it can undo them."""

    type: Literal["child_wrote"] = "child_wrote"
    write: FinishedWrite


class Messaged(BaseEvent):
    type: Literal["messaged"] = "messaged"
    id: str
    """Its response has the same."""
    run: str
    sender: str
    recipient: str | None = None
    """None for a broadcast."""
    intent: str
    text: str
    origins: Origins | None = None
    """None if its sender traces none."""


class Responded(BaseEvent):
    type: Literal["responded"] = "responded"
    id: str
    output: Value | None = None
    error: str | None = None


class WriteSettled(BaseEvent):
    """In a retry: what became of a write, or an undo, that the earlier run left in doubt."""

    type: Literal["write_settled"] = "write_settled"
    key: str
    outcome: Outcome | None = None
    """None if it did not happen."""


class KeptStep(Frozen):
    node: Node
    outcome: Outcome | None = None
    """None for a loop of which only some items are kept."""
    items: dict[int, Outcome] = {}
    writes: tuple[str, ...] = ()
    """Their keys."""


class CarriedOver(BaseEvent):
    """All that a retry takes from the run before it."""

    type: Literal["carried_over"] = "carried_over"
    steps: tuple[KeptStep, ...] = ()
    writes: tuple[FinishedWrite, ...] = ()
    """Those of its whole tree that stand, in order."""
    revision: PlanRevised | None = None
    turns: tuple[TurnTaken, ...] = ()
    messages: tuple[str, ...] = ()
    guidance: tuple[str, ...] = ()
    objected: Flag = False
    editors: tuple[str, ...] = ()
    events: tuple[EventReceived, ...] = ()
    event_ids: tuple[str, ...] = ()
    origins: SavedOrigins | None = None


class Stopping(BaseEvent):
    """No more steps will start."""

    type: Literal["stopping"] = "stopping"
    status: Final
    reason: str | None = None
    exhausted: Dimension | None = None
    undo: Flag = False


class Undone(BaseEvent):
    type: Literal["undone"] = "undone"
    write: int
    """Its position among the run's finished writes."""
    step: str
    tool: str
    error: str | None = None


class Ended(BaseEvent):
    type: Literal["ended"] = "ended"
    status: Final
    reason: str | None = None


RunEvent: TypeAlias = (
    Started
    | ThreadJoined
    | ModeChosen
    | PlanRevised
    | SetBack
    | Approved
    | GateWaived
    | DryRunEnded
    | TurnTaken
    | WriteSettled
    | CarriedOver
    | Told
    | ModelCalled
    | CallExtracted
    | CallsReady
    | CallsEdited
    | StepStarted
    | StepFinished
    | WriteRetried
    | WaitBegan
    | WaitEnded
    | EventReceived
    | GateOpened
    | GateClosed
    | Decided
    | Voted
    | Reminded
    | Refused
    | Concluded
    | Answered
    | Warned
    | Judged
    | ChildStarted
    | ChildSpent
    | ChildEnded
    | Inherited
    | WritesHandedOver
    | WritesForgotten
    | Messaged
    | Responded
    | ChildWrote
    | Stopping
    | Undone
    | Ended
)


def journalled(event: BaseEvent) -> BaseEvent:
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
