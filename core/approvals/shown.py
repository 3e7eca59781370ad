"""What a gate shows of each call that lies ahead, and what is kept of that to hold the real call against."""

from ..base.data import Frozen, Json
from ..config.policy import Decision
from ..runs.calls import PreparedCall


class PlannedCall(Frozen):
    """A call that a gate covers, with all that is known of it."""

    id: str
    step: str
    item: int | None = None
    tool: str
    writes: bool = False
    args: Json = None
    """With every known value in place, defaults included. A reference that is not known yet stays in its braces."""
    unknown: dict[str, str] = {}
    """For each argument that is not wholly known, where its value will come from."""
    when: str | None = None
    """Its condition, if that cannot be told yet."""
    for_each: str | None = None
    """Its list, if that is not known yet. It then stands for one call for each item."""
    skipped: bool = False
    """It will not be made: its condition is false, or its list is empty."""
    preview: str | None = None
    description: str | None = None
    by_model: bool = False
    """A model wrote the description, and nothing has checked that the call does what it says."""
    decision: Decision | None = None
    """What it needs, were nothing approved. None if that depends on a value that is not known yet."""
    why: str | None = None
    rule: str | None = None
    """The rule that matched, if one did."""
    ruling: str | None = None
    """What that rule said."""
    origins: dict[str, str] = {}
    """Where each sensitive argument comes from, if the run traces that."""
    untrusted: tuple[str, ...] = ()
    """Those of them that untrusted data has chosen."""
    chosen_by: str | None = None
    """The untrusted data that had a say in making this call at all."""
    refusal: str | None = None
    """Why its precondition would refuse it now."""
    over_budget: bool = False
    """The budget of tool calls runs out before it."""
    problem: str | None = None
    """Why it cannot be made."""
    was: Json = None
    """Its arguments as an earlier gate showed them, if a value has changed since."""
    reused: bool = False
    """An earlier attempt made this write, so it gets that result and is not made again."""
    repeats: bool = False
    """An equal write was already made, and this would be another."""
    fingerprint: str | None = None
    """The same for equal calls. Set once all of its arguments are known."""
    source: str = ""
    """The same for steps that are written alike, whatever their ids."""


class ShownValues(Frozen):
    """The outputs of earlier steps that a plan gate showed in one write. Nothing else in a step can change."""

    step: str
    """Its fingerprint."""
    references: dict[str, str] | None
    """None if only that very call will do."""
    call: str | None = None
    """The call's fingerprint, if all of it was known."""

    def hold_for(self, call: PreparedCall) -> bool:
        same_sources = self.references is not None and self.references.items() <= (call.references or {}).items()
        return same_sources or self.call in call.fingerprints
