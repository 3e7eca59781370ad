"""What has become of each step of a run, across its revisions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from ..base.values import Value
from ..plans.compiled import Node
from .calls import FinishedWrite, Outcome, PreparedCall

NULL = Value.of(None)


@dataclass
class StepRecord:
    node: Node
    started: dict[int | None, float] = field(default_factory=dict[int | None, float])
    """The working time at which the step (None) and each of its items began."""
    extracted: dict[int | None, PreparedCall] = field(default_factory=dict[int | None, PreparedCall])
    """By item: the calls that a model has filled in on the way to `calls`."""
    calls: tuple[PreparedCall, ...] | None = None
    filtered_out: int = 0
    items: dict[int, Outcome] = field(default_factory=dict[int, Outcome])
    outcome: Outcome | None = None
    writes: list[FinishedWrite] = field(default_factory=list[FinishedWrite])
    """Those that it made or reused."""
    kept: bool = False
    """It finished in the run that this one retries."""

    @property
    def status(self) -> str:
        return self.outcome.status if self.outcome else "running" if self.started else "pending"

    @property
    def readable(self) -> bool:
        """Later steps may go on from it."""
        return self.status in ("completed", "skipped") or (self.status == "failed" and self.node.tolerant)

    @property
    def wrote(self) -> bool:
        return len(self.writes) > sum(outcome.reused for outcome in (self.outcome, *self.items.values()) if outcome)

    @property
    def value(self) -> Value:
        """What a reference to this step gives."""
        return value_of(self.outcome) if self.outcome else NULL


def value_of(outcome: Outcome) -> Value:
    return Value.of({"error": outcome.error}) if outcome.status == "failed" else outcome.output or NULL


def revised(steps: Mapping[str, StepRecord], nodes: Iterable[Node], last: int) -> dict[str, StepRecord]:
    """The records under a new revision. A step stays finished if it and all that comes before it are unchanged.

    One that has written, and whose id is taken for a step that must run, is kept under the `last` revision's number.
    """
    records = {name: record for name, record in steps.items() if record.outcome or record.writes}
    for node in nodes:
        old = records.get(node.id)
        unchanged = old and old.node.fingerprint == node.fingerprint and old.status in ("completed", "skipped")
        if unchanged and all(records[name].outcome for name in node.after):
            continue
        if old and old.wrote:
            name = f"{node.id}@{last}"
            records[name] = replace(old, node=old.node.model_copy(update={"id": name}))
        records[node.id] = StepRecord(node)
    return records
