"""A tool call: as it is prepared, and as it turned out."""

from collections.abc import Sequence
from typing import Literal

from ..base.data import Flag, Frozen, clip, digest_of
from ..base.values import Value
from ..policy.rulings import Ruling

Refuser = Literal["policy", "person"]


def call_id(step: str, item: int | None) -> str:
    return step if item is None else f"{step}[{item}]"


def fingerprint_of(tool: str, args: object) -> str:
    return digest_of(tool, args)[:24]


class PreparedCall(Frozen):
    """One call of a step, with its references resolved."""

    step: str
    item: int | None = None
    """Its position among the items of a `for_each` that `when` let through."""
    tool: str | None = None
    args: Value | None = None
    """Missing while a model has yet to produce them."""
    subject: Value | None = None
    """The item itself, for a model or a poll's condition that needs it."""
    fingerprint: str | None = None
    """Of the tool and its arguments: equal for two calls that would do the same thing."""
    as_written: str | None = None
    """The fingerprint of the arguments as they were spelt, which is what a write made before version 2 is known by."""
    references: dict[str, str] | None = None
    """Of a write: a digest of what each of its references to a step gave, to hold against what a gate showed."""
    ruling: Ruling | None = None
    """What the rules about its tool decided, if there are any."""
    preview: str | None = None
    error: str | None = None
    """Why it cannot be made."""

    @property
    def id(self) -> str:
        return call_id(self.step, self.item)

    @property
    def fingerprints(self) -> tuple[str, ...]:
        """Those that an equal call may be known by."""
        return tuple(filter(None, (self.fingerprint, self.as_written)))


class Outcome(Frozen):
    status: Literal["completed", "failed", "skipped", "unknown", "cancelled"]
    args: Value | None = None
    output: Value | None = None
    error: str | None = None
    seconds: float = 0
    called: Flag = False
    """The tool was really called. Otherwise the call's charge is given back."""
    reused: Flag = False
    """It is the result of an equal write that an earlier attempt made."""
    made_by: str | None = None
    """It is the result of that run's write with the same `once` key."""
    refused_by: Refuser | None = None
    origins: tuple[str, ...] | None = None
    """The untrusted origins of what another agent returned."""
    key: str | None = None
    fingerprint: str | None = None

    @classmethod
    def failure(cls, error: str, refused_by: Refuser | None = None) -> "Outcome":
        return cls(status="failed", error=clip(error), refused_by=refused_by)

    def light(self) -> "Outcome":
        """Without the data that the store can give back."""
        values = {"args": self.args, "output": self.output}
        return self.model_copy(update={name: value.reference() for name, value in values.items() if value})


class FinishedWrite(Frozen):
    run: str
    step: str
    """The call's id."""
    tool: str
    digest: str
    has_undo: bool
    outcome: Outcome
    """Completed or, if its run ended before anyone could tell, unknown."""

    @property
    def key(self) -> str:
        return self.outcome.key or f"{self.run} {self.step}"

    def light(self) -> "FinishedWrite":
        return self.model_copy(update={"outcome": self.outcome.light()})


def with_rulings(calls: Sequence[PreparedCall], rulings: Sequence[Ruling | None]) -> list[PreparedCall]:
    return [call.model_copy(update={"ruling": each}) for call, each in zip(calls, rulings, strict=True)]
