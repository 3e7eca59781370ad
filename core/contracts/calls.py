"""The activities that resolve references and call tools. They carry values by reference."""

from ..approvals.decisions import Resolve
from ..approvals.needs import Terms
from ..approvals.shown import ShownValues
from ..base.data import Flag, Frozen
from ..base.values import Value
from ..policy.origins import Origins
from ..policy.rulings import Approvers, Ruling
from ..policy.totals import Uncounted
from ..runs.calls import Outcome, PreparedCall
from ..runs.settling import WriteStatus
from .activities import ActivitySpec, Nothing, ValueResult


class Scope(Frozen):
    """A plan, and the values that its references need just now."""

    plan: Value
    sources: dict[str, Value] = {}
    literal: Flag = False


class ToolCall(Frozen):
    step: str
    tool: str
    digest: str
    """Of the tool's descriptor when the run started."""
    key: str
    args: Value | None = None
    """By default, the step's own, resolved in the scope."""


class ReadCall(ToolCall):
    after: tuple[str, ...] = ()
    """Reads of the same batch that must finish first."""
    tolerant: Flag = False


class ReadInput(Frozen):
    waves: tuple[tuple[ReadCall, ...], ...]
    scope: Scope | None = None
    at_once: int = 1
    seconds: float
    """The working time that is left."""
    tries: int | None = None
    """How many a lone read has had. Only such a one can wait for its tool's rate and concurrency."""


class ReadProgress(Frozen):
    """That a read began or, with an outcome, that it ended."""

    step: str
    outcome: Outcome | None = None


class ReadResult(Frozen):
    readings: tuple[ReadProgress, ...]
    """In the order in which they happened."""
    blocked_after: int | None = None
    """The tries that the read has had, if it must wait for a slot before the next."""


def undo_key(key: str) -> str:
    return f"{key}:undo"


class WriteInput(Frozen):
    call: ToolCall
    scope: Scope | None = None
    attempt: int = 1
    position: int = 0
    """How many events the run has. A reset to before that point makes the run forget this write."""
    in_doubt: Flag = False
    undoes: Value | None = None
    """The call's result, when this is its undo."""

    @property
    def key(self) -> str:
        return undo_key(self.call.key) if self.undoes else self.call.key


class SettleInput(Frozen):
    """An attempt at a write that did not report back."""

    write: WriteInput
    reason: str


class ResolveInput(Frozen):
    write: WriteInput
    decision: Resolve


class StepToPrepare(Frozen):
    step: str
    extracted: Flag = False


class PrepareInput(Frozen):
    steps: tuple[StepToPrepare, ...]
    scope: Scope
    brief: Value | None = None
    agent: str | None = None
    """Given if rules that need no running total may be applied at once, which spares an activity."""


class PreparedStep(Frozen):
    """A step's calls or, if it is skipped or cannot run, its outcome."""

    calls: tuple[PreparedCall, ...] = ()
    outcome: Outcome | None = None
    filtered_out: int = 0
    absent_fields: tuple[str, ...] = ()
    """What is wrong with its filters."""
    judged: Flag = False
    """Its calls have their rulings."""


class PlanResult(ValueResult):
    absent_fields: tuple[str, ...] = ()


class PrepareResult(Frozen):
    steps: dict[str, PreparedStep]


class Totals(Frozen):
    """What keeps a policy's running totals true."""

    round: int = 0
    uncounted: tuple[Uncounted, ...] = ()


class RulesInput(Frozen):
    """One step's calls."""

    calls: tuple[PreparedCall, ...]
    brief: Value | None = None
    agent: str
    totals: Totals
    reusable: dict[str, int] = {}


class Rulings(Frozen):
    rulings: tuple[Ruling | None, ...]


class StepAhead(StepToPrepare):
    fingerprint: str
    tolerant: Flag = False
    calls: tuple[PreparedCall, ...] | None = None
    """Those that have been prepared, if any have."""
    origins: dict[str, str] = {}
    steering: dict[str, Origins] = {}
    earlier: Value | None = None
    """What the gate that last showed this step's values showed."""


class LookAhead(Frozen):
    """Steps that have yet to run, in a scope that has only the steps that have finished."""

    steps: tuple[StepAhead, ...]
    scope: Scope
    brief: Value | None = None
    agent: str = ""
    terms: Terms
    calls_left: int
    totals: Totals = Totals()
    by_model: Flag = False
    """A model wrote the plan."""
    reusable: dict[str, int] = {}
    """How many reusable writes there are of each fingerprint."""


class CallsAhead(Frozen):
    planned: Value
    shown: tuple[ShownValues, ...] = ()
    approvers: tuple[Approvers, ...] = ()
    needs_person: Flag = False


class StepsChecked(Frozen):
    step: str | None = None
    """The first that is sure to fail, if there is one."""
    error: str = ""
    denied: Flag = False
    needs_gate: Flag = False
    """A write is sure to need a person, and a plan gate could clear it."""


class CollectInput(Frozen):
    values: tuple[Value, ...]


PREPARE = ActivitySpec("jalon.prepare", PrepareInput, PrepareResult, abandonable=True)
DESCRIBE_CALLS = ActivitySpec("jalon.describe_calls", LookAhead, CallsAhead, abandonable=True)
CHECK_STEPS = ActivitySpec("jalon.check_steps", LookAhead, StepsChecked, abandonable=True)
APPLY_RULES = ActivitySpec("jalon.apply_rules", RulesInput, Rulings, abandonable=True)
UNCOUNT = ActivitySpec("jalon.uncount", Totals, Nothing)
READ = ActivitySpec("jalon.read", ReadInput, ReadResult, shares_commit=True, abandonable=True)
WRITE = ActivitySpec("jalon.write", WriteInput, WriteStatus, attempts=1, journalled=True, shares_commit=True)
SETTLE = ActivitySpec("jalon.settle", SettleInput, WriteStatus)
AWAIT_OUTCOME = ActivitySpec("jalon.await_outcome", SettleInput, WriteStatus, attempts=0)
RESOLVE = ActivitySpec("jalon.resolve", ResolveInput, WriteStatus, journalled=True)
COLLECT = ActivitySpec("jalon.collect", CollectInput, ValueResult)
CONCLUDE = ActivitySpec("jalon.conclude", Scope, PlanResult)
