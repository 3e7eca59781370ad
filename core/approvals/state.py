"""What people have allowed a run to do. A write step is known by its fingerprint, so that it may change its id."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..base.values import Value
from ..plans.compiled import Node
from ..runs.calls import PreparedCall
from ..runs.events import Approved
from .decisions import Approve
from .gates import Gate
from .shown import ShownValues


class Seen(NamedTuple):
    values: ShownValues
    revision: int | None
    planned: Value | None
    """All that the gate showed."""


@dataclass
class ApprovalState:
    allowed: Counter[str] = field(default_factory=Counter[str])
    spent: Counter[str] = field(default_factory=Counter[str])
    seen: dict[str, Seen] = field(default_factory=dict[str, Seen])
    current: Approved | None = None
    """The approval of the current revision."""
    gate: Gate | None = None
    """At which it was given."""
    waived: bool = False
    """The current revision needs no plan gate."""
    objected: bool = False
    """A person has skipped or rejected something, so no later plan gate is waived."""
    owed: bool = False
    """A revision was set back before its gate let it through, so the next revision is shown too."""
    cleared: dict[str, PreparedCall] = field(default_factory=dict[str, PreparedCall])
    """By id: the calls of this revision that its plan gate showed whole."""
    confirmed: dict[str, PreparedCall] = field(default_factory=dict[str, PreparedCall])
    """By id: the calls of this revision or turn that were approved at a confirm gate."""
    left_out: set[str] = field(default_factory=set[str])
    """The ids of the calls of this revision or turn that a person skipped."""
    editors: set[str] = field(default_factory=set[str])
    """Those who have signed an edit."""

    def covers(self, node: Node) -> bool:
        return self.spent[node.fingerprint] < self.allowed[node.fingerprint]

    def approve_plan(self, approved: Approved, gate: Gate | None, writes: Iterable[Node]) -> None:
        """A value stays binding until its write is made, even if a later gate could not show it."""
        self.seen = {step: seen for step, seen in self.seen.items() if self.spent[step] < self.allowed[step]}
        if gate:
            self.seen |= {values.step: Seen(values, gate.revision, gate.planned) for values in gate.shown}
            cleared = set(approved.cleared)
            self.cleared = {call.id: call for call in gate.calls if call.id in cleared}
        declined = {call.partition("[")[0] for call in approved.skipped}
        self.allowed = self.spent + Counter(node.fingerprint for node in writes if node.id not in declined)
        self.current, self.gate, self.owed = approved, gate, False
        self.objected |= bool(approved.skipped)
        self.left_out |= set(approved.skipped)

    def hold_through_edit(self, gate: Gate, writes: Iterable[Node]) -> None:
        """Of the writes whose sources an edit makes run again: a value that was read and shown must come back."""
        read = {values.call for values in gate.shown if values.call}
        shown = {call.id: call.fingerprint for call in gate.calls if call.fingerprint in read}
        for node in writes:
            if node.id in shown:
                values = ShownValues(step=node.fingerprint, references=None, call=shown[node.id])
                self.seen.setdefault(node.fingerprint, Seen(values, gate.revision, gate.planned))

    def confirm(self, gate: Gate, approval: Approve) -> None:
        self.left_out |= (skipped := gate.skipped_by(approval))
        self.objected |= bool(skipped)
        self.confirmed |= {call.id: call for call in gate.calls if call.id not in skipped}

    def withdraw(self) -> None:
        """A rejection takes back what has not been used."""
        self.allowed = self.spent.copy()

    def next_round(self) -> None:
        self.current, self.cleared, self.confirmed, self.left_out = None, {}, {}, set()
        self.waived = False
