"""The operations that resolve references and call tools. They carry values by reference."""

from ..data import Flag, Frozen
from ..runs.calls import Outcome, Prepared
from ..runs.decisions import Resolve
from ..runs.settling import Attempted
from ..values import Value
from .operations import Kept, Operation


class Scope(Frozen):
    """A plan, and the values that its references need just now."""

    plan: Value
    sources: dict[str, Value] = {}
    literal: Flag = False


class Call(Frozen):
    step: str
    tool: str
    digest: str
    """Of the tool's descriptor when the run started."""
    key: str
    args: Value | None = None
    """By default, the step's own, resolved in the scope."""


class Read(Call):
    after: tuple[str, ...] = ()
    """Reads of the same batch that must finish first."""
    tolerant: Flag = False


class Reads(Frozen):
    waves: tuple[tuple[Read, ...], ...]
    scope: Scope | None = None
    at_once: int = 1
    seconds: float
    """The working time that is left."""


class Reading(Frozen):
    """That a read began or, with an outcome, that it ended."""

    step: str
    outcome: Outcome | None = None


class Readings(Frozen):
    readings: tuple[Reading, ...]
    """In the order in which they happened."""


def undo_key(key: str) -> str:
    return f"{key}:undo"


class Write(Frozen):
    call: Call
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


class Doubt(Frozen):
    """An attempt at a write that did not report back."""

    write: Write
    reason: str


class Ruling(Frozen):
    write: Write
    decision: Resolve


class Wanted(Frozen):
    step: str
    extracted: Flag = False


class Preparing(Frozen):
    steps: tuple[Wanted, ...]
    scope: Scope
    brief: Value | None = None


class Readied(Frozen):
    """A step's calls or, if it is skipped or cannot run, its outcome."""

    calls: tuple[Prepared, ...] = ()
    outcome: Outcome | None = None


class Preparation(Frozen):
    steps: dict[str, Readied]


class Items(Frozen):
    values: tuple[Value, ...]


PREPARE = Operation("jalon.prepare", Preparing, Preparation, abandonable=True)
READ = Operation("jalon.read", Reads, Readings, shares_commit=True, abandonable=True)
WRITE = Operation("jalon.write", Write, Attempted, attempts=1, journalled=True, shares_commit=True)
SETTLE = Operation("jalon.settle", Doubt, Attempted)
AWAIT_OUTCOME = Operation("jalon.await_outcome", Doubt, Attempted, attempts=0)
RESOLVE = Operation("jalon.resolve", Ruling, Attempted, journalled=True)
COLLECT = Operation("jalon.collect", Items, Kept)
CONCLUDE = Operation("jalon.conclude", Scope, Kept)
