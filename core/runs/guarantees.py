"""Jalon's guarantees, as checks over the journals of a tree of runs.

They read what people were shown and what then ran, and do not ask `authorize`, so a fault in it cannot hide itself.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

from ..approvals.decisions import Approve, Edit
from ..approvals.gates import Gate
from ..approvals.shown import ShownValues
from ..base.data import Frozen, Json, JsonObject
from ..kinds import AnyRunState, Event, read_event
from ..plans.compiled import Node
from ..policy.rulings import Ruling
from . import events as e
from .calls import FinishedWrite, call_id
from .signed_guarantees import ApproverKeys, SignatureCheck
from .tree_state import is_within

Guarantee: TypeAlias = Literal["authorised", "signed", "once", "budget", "undone once"]


class Breach(Frozen):
    guarantee: Guarantee
    run: str
    detail: str

    def __str__(self) -> str:
        return f"{self.run}: {self.detail}"


def is_checked(events: Iterable[JsonObject]) -> bool:
    """A run of version 1 did not record all that the checks need."""
    first = next(iter(events), dict[str, Json]())
    return first.get("type") == "started" and first.get("setup", {}).get("version", 1) > 1


def breaches(journals: Mapping[str, Iterable[JsonObject]], approvers: ApproverKeys | None = None) -> list[Breach]:
    """Of each run's events, by its id. A run that is still open is checked as far as it has come."""
    checks: list[_RunCheck] = []
    for run, events in journals.items():
        checks.append(check := _RunCheck(run, approvers))
        for event in events:
            check.take(read_event(event))
    checks = [check for check in checks if check.state.setup.version > 1]
    return [*(breach for check in checks for breach in check.found), *_across_runs(checks)]


def _across_runs(checks: list["_RunCheck"]) -> Iterator[Breach]:
    makers: dict[str, str] = {}
    for check in checks:
        for key, call in check.made:
            if key in makers:
                yield Breach(guarantee="once", run=check.run, detail=f"{call} was also made as {makers[key]}")
            makers[key] = f"{check.run} {call}"
    by_id = {check.run: check for check in checks}
    for child, heir, told in (each for check in checks for each in _takeovers(check, by_id)):
        keys = {write.key for write in told}
        for below in (each for each in checks if is_within(each.run, child)):
            if untold := [write for write in below.state.writes.standing if write.key not in keys]:
                detail = f"it went on without knowing that {below.run} had made {untold[0].step}"
                yield Breach(guarantee="once", run=heir, detail=detail)


def _takeovers(
    parent: "_RunCheck", checks: Mapping[str, "_RunCheck"]
) -> Iterator[tuple[str, str, Sequence[FinishedWrite]]]:
    """Each child that has ended, the run that went on from it, and the writes of which that run was told."""
    state = parent.state
    if state.writes.forgotten:  # the children's journals may be those of an execution that was abandoned
        return
    for child in state.tree.under(parent.run):
        if child.end and not child.start.task:
            yield child.start.child, parent.run, state.writes.of_children.get(child.start.child, ())
    for task in state.crew.tasks.values() if state.crew else ():
        for earlier, later in pairwise(task.runs):
            if later in checks:
                yield earlier, later, checks[later].state.writes.inherited


class _RunCheck:
    def __init__(self, run: str, approvers: ApproverKeys | None) -> None:
        self.run = run
        self.state = AnyRunState(run)
        self.found: list[Breach] = []
        self._signatures = SignatureCheck(self.state, approvers)
        self.made: list[tuple[str, str]] = []
        """The key and the id of each call that wrote."""
        self._answered: dict[str, Gate] = {}
        """The gates at which a person has let something through."""
        self._exact: dict[str, tuple[str, str | None]] = {}
        """By call, in this round: the kind of gate that approved it, and its fingerprint as shown there."""
        self._by_person: set[str] = set()
        """Those of them that were not approved automatically."""
        self._steps = Counter[str]()
        """By fingerprint: how many write steps a plan's approval still covers."""
        self._values: dict[str, tuple[ShownValues, int | None]] = {}

    def take(self, event: Event) -> None:
        if isinstance(event, e.Decided | e.Voted) and (fault := self._signatures.decided(event)):
            self._breach("signed", fault)
        match event:
            case e.Started() if fault := self._signatures.started(event):
                self._breach("signed", fault)
            case e.CallsEdited() if self.state.setup.edits_approve:
                self._exact |= {
                    call.id: ("confirm", call.fingerprint) for call in event.calls if call.id in event.approved
                }
            case e.Decided(decision=Approve() | Edit() as decision):
                self._decided(decision)
            case e.Approved():
                self._approved(event)
            case e.PlanRevised() | e.TurnTaken():
                self._exact.clear()
                self._by_person.clear()
            case e.SetBack(cause="rejection"):
                self._steps.clear()
            case e.StepFinished():
                self._finished(event)
            case e.ModelCalled() if event.usage.tokens and self._out_of_tokens:
                self._breach("budget", "a model was called when no tokens were left")
            case e.Undone(write=position) if position in self.state.writes.undone:
                self._breach("undone once", f"{event.step} was undone twice")
            case e.Undone(write=position) if position >= len(self.state.writes.made):
                self._breach("undone once", f"{event.step} was undone, and had not been made")
            case _:
                pass
        self.state.apply(event)
        if isinstance(event, e.StepFinished | e.ChildStarted | e.ChildEnded):
            self._within_budget()

    def _decided(self, decision: Approve | Edit) -> None:
        gate = self.state.gates[decision.gate]
        if isinstance(decision, Approve) or self.state.setup.edits_approve:
            self._answered[gate.id] = gate
        if gate.run == self.run and isinstance(decision, Approve):
            skipped = gate.skipped_by(decision)
            self._by_person |= {call.id for call in gate.calls if not decision.automatic}
            self._exact |= {
                call.id: (gate.kind, None if call.id in skipped else call.fingerprint) for call in gate.calls
            }

    def _approved(self, approved: e.Approved) -> None:
        if (gate := self._answered.get(approved.gate)) is None:
            return self._breach("authorised", f"gate {approved.gate} counts as approved, and nobody approved it")
        self._values = {step: seen for step, seen in self._values.items() if self._steps[step]}
        self._values |= {values.step: (values, gate.revision) for values in gate.shown}
        skipped = {call.partition("[")[0] for call in approved.skipped}
        self._steps = Counter(node.fingerprint for node in self.state.pending_writes() if node.id not in skipped)

    def _finished(self, event: e.StepFinished) -> None:
        state, outcome, name = self.state, event.outcome, call_id(event.step, event.item)
        node, tool = state.steps[event.step].node, state.setup.tools.get(event.tool or "")
        if tool and tool.writes and outcome.called and outcome.status in ("completed", "unknown"):
            if fault := self._unauthorised(event, needs_confirming=tool.confirm):
                self._breach("authorised", f"{name} {fault}")
            equal = [write for write in state.writes.reusable if write.outcome.fingerprint == outcome.fingerprint]
            if outcome.fingerprint and equal and equal[0].key != outcome.key:
                self._breach("once", f"{name} repeats {equal[0].step}, which an earlier attempt made")
            if outcome.status == "completed" and outcome.key:
                self.made.append((outcome.key, name))
        if event.item is None and outcome.status != "failed" and self._steps[node.fingerprint]:
            self._steps[node.fingerprint] -= 1

    def _unauthorised(self, event: e.StepFinished, *, needs_confirming: bool) -> str | None:
        state, name, ran = self.state, call_id(event.step, event.item), event.outcome.fingerprint
        node = state.steps[event.step].node
        kind, shown = self._exact.get(name, (None, None))
        if needs_confirming and kind != "confirm":
            return "was not confirmed"
        if kind and shown is None:
            return "was made although a person left it out"
        # After a reset, a call that was made before it gives its recorded outcome, whatever it is now called with.
        if ran is None or state.writes.forgotten:
            ran = shown
        prepared = next(iter((state.steps[event.step].calls or ())[event.item or 0 :]), None)
        ruling = prepared and prepared.ruling
        if fault := self._against_policy(node, ruling, by_person=name in self._by_person):
            return fault
        if ruling and (lack := self._signatures.unmet(name, ruling.approvers)):
            return lack
        if kind:
            return None if shown == ran else "ran with other values than those approved"
        if ruling and ruling.decision == "ask":
            return f"was not approved, although {ruling}"
        if not state.setup.gated or (ruling and ruling.decision == "allow"):
            return None
        if node.from_model or node.each or not self._steps[node.fingerprint]:
            return "was not approved"
        values, revision = self._values.get(node.fingerprint, (None, None))
        if values is None or revision == len(state.revisions) or ran is None:
            return None
        holds = prepared is not None and prepared.fingerprint == ran and values.hold_for(prepared)
        return None if holds else "ran with other values than those approved"

    def _against_policy(self, node: Node, ruling: Ruling | None, *, by_person: bool) -> str | None:
        state = self.state
        if (tool := state.tool_of(node)) and tool.ruled and (ruling is None or ruling.decision == "deny"):
            return f"was made although {ruling}" if ruling else "was not held against the rules"
        steered = state.policy is not None and state.setup.untrusted and state.policy.origins.steering(node)
        if steered and not (by_person and state.setup.untrusted == "ask"):
            return "was chosen by untrusted data that no person had seen"
        return None

    @property
    def _out_of_tokens(self) -> bool:
        """A provider counts a request only once it is made, so the last may pass the limit. None may follow it."""
        limit = self.state.ledger.limits.tokens
        return limit is not None and self.state.ledger.used["tokens"] >= limit

    def _within_budget(self) -> None:
        ledger = self.state.ledger
        for dimension in ("steps", "tool_calls", "spawns", "depth"):
            used, limit = ledger.used[dimension], getattr(ledger.limits, dimension)
            if used > limit and all(breach.guarantee != "budget" for breach in self.found):
                self._breach("budget", f"it used {used:g} {dimension}, and its budget has {limit:g}")

    def _breach(self, guarantee: Guarantee, detail: str) -> None:
        self.found.append(Breach(guarantee=guarantee, run=self.run, detail=detail))
