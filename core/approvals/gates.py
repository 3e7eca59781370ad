"""Gates: where a run waits for a person, and which decisions answer each kind."""

from datetime import datetime
from typing import Literal, TypeAlias

from ..base.data import Flag, Frozen, digest_of
from ..base.values import Value
from ..policy.rulings import Approvers
from ..runs.calls import PreparedCall
from .decisions import Approve, Edit, GateDecision
from .shown import ShownValues
from .votes import Voting

GateKind: TypeAlias = Literal["plan", "confirm", "review", "question", "unknown_write"]

ANSWERS: dict[GateKind, tuple[str, ...]] = {
    "plan": ("approve", "reject", "edit"),
    "confirm": ("approve", "reject"),
    "review": ("approve", "reject"),
    "question": ("answer", "reject"),
    "unknown_write": ("resolve",),
}


class Gate(Frozen):
    id: str = ""
    """Given by the root run when it opens the gate."""
    kind: GateKind
    run: str
    """The run that waits: the root, or one of its children."""
    agent: str = ""
    place: str
    """Where in that run, so that it finds its gate again after continuing as new."""
    reason: str | None = None
    expires_at: datetime | None = None
    calls: tuple[PreparedCall, ...] = ()
    planned: Value | None = None
    """Every `PlannedCall` that an approval covers. `calls` has only those that are wholly known, and can be skipped."""
    shown: tuple[ShownValues, ...] = ()
    approvers: tuple[Approvers, ...] = ()
    """What the rules that ask about its calls demand. Each must be met."""
    needs_person: Flag = False
    """Untrusted data has chosen something here, so no automatic approval counts."""
    voting: Voting | None = None
    """Set if only signed decisions count."""
    reminders: int | None = None
    request: Value | None = None
    no_undo: tuple[str, ...] = ()
    """The tools shown whose writes cannot be undone."""
    revision: int | None = None
    layout: Value | None = None
    """A plan gate's `Layout`."""
    inputs: Value | None = None
    cached_at: datetime | None = None
    text: Value | None = None
    """The question to answer, or the output to review."""

    def numbered(self, counter: int, salt: str | None = None) -> "Gate":
        """The id covers the data shown and none of Jalon's own words or fields, which an upgrade may change.

        A signature names its gate by this id. With a `salt` it is too long to forge, and no other gate ever has it.
        """
        calls = [(call.id, call.tool, call.args and call.args.digest) for call in self.calls]
        data = [value and value.digest for value in (self.layout, self.inputs, self.text)]
        data += [self.planned.digest] if self.planned else []
        digest = digest_of(counter, self.run, self.place, calls, data)
        return self.model_copy(update={"id": digest_of(digest, salt)[:20] if salt else digest[:10]})

    def skipped_by(self, approval: Approve) -> set[str]:
        skip = {*approval.skip, *(self.voting.skip if self.voting else ())}
        return {call.id for position, call in enumerate(self.calls) if skip & {position, call.id, call.step}}

    def refusal(self, decision: GateDecision, now: datetime) -> str | None:
        sets_a_call = self.kind == "confirm" and isinstance(decision, Edit) and decision.set
        if decision.signal not in ANSWERS[self.kind] and not sets_a_call:
            return f"gate {self.id} is of the kind {self.kind}: send {' or '.join(ANSWERS[self.kind])}"
        if self.expires_at and (decision.at or now) > self.expires_at:
            return f"gate {self.id} expired at {self.expires_at:%Y-%m-%d %H:%M:%S} UTC"
        if self.needs_person and decision.automatic and decision.signal != "reject":
            return f"gate {self.id} shows untrusted data, which a person must read: answer it without --yes"
        names = {name for position, call in enumerate(self.calls) for name in (position, call.id, call.step)}
        if isinstance(decision, Approve) and (unknown := [skip for skip in decision.skip if skip not in names]):
            shown = ", ".join(call.id for call in self.calls[:20]) or "none"
            return f"cannot skip {unknown[0]!r}: name a call by its id or its position from 0 (this gate shows {shown})"
        return None

    @property
    def reply(self) -> tuple[str, dict[str, str]]:
        """The signal that lets the run go on, and its argument."""
        extra = {"question": {"text": "YOUR ANSWER"}, "unknown_write": {"outcome": "done OR not-done"}}
        return ANSWERS[self.kind][0], {"gate": self.id, **extra.get(self.kind, {})}
