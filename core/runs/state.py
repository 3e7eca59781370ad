"""The state of a run: a fold over its events, and nothing else."""

from collections.abc import Iterable
from typing import assert_never

from ..approvals.decisions import (
    Approve,
    Cancel,
    Decision,
    Edit,
    GateDecision,
    Pause,
    Receipt,
    Reject,
    Resolve,
    Resume,
    receipt_for,
)
from ..approvals.gates import Gate
from ..approvals.needs import Terms
from ..approvals.state import ApprovalState
from ..approvals.votes import Vote
from ..base.budget import Ledger, Usage
from ..base.tools import PinnedTool
from ..base.values import Value
from ..journal.batches import Listing
from ..plans.compiled import CompiledPlan, Node
from ..plans.expressions import INPUT
from ..policy.state import PolicyState
from ..retries.state import RetryState, carry_over
from ..waits.state import WaitState
from . import events as e
from .calls import FinishedWrite, PreparedCall, call_id
from .modes import ModeChoice
from .steps import StepRecord, revised
from .tree_state import TreeState
from .verdicts import Verdict
from .write_record import WriteRecord


class RunState:
    def __init__(self, run: str = "", events: Iterable[e.RunEvent] = ()) -> None:
        self.started = e.Started(run=run)
        self.ledger = Ledger(self.setup.limits)
        self.thread: e.ThreadJoined | None = None
        self.choice: ModeChoice | None = None
        self.phase: e.Phase = "planning"
        self.paused = False
        self.stop: e.Stopping | None = None
        self.ended: e.Ended | None = None

        self.revisions: list[e.PlanRevised] = []
        self.setbacks: list[e.SetBack] = []
        self.setback: e.SetBack | None = None
        """The one that the next revision or turn must answer."""
        self.turns: list[e.TurnTaken] = []
        self.messages: list[str] = []
        self.turn_due = False
        """One of the messages must be heard before the answer is final."""
        self.guidance: list[str] = []
        """Given, and not yet acted on."""
        self.outline: CompiledPlan | None = None
        self.steps: dict[str, StepRecord] = {}
        self._charged = False
        """A step of the current revision has been charged."""
        self.failure: str | None = None
        """Why the current revision cannot go on."""
        self.concluded = False
        """`result` is that of the current revision, not of an earlier one."""
        self.result: Value | None = None
        self.answered: e.Answered | None = None
        self.warnings: list[str] = []
        self.verdict: Verdict | None = None
        self.usage: list[Usage] = []

        self.writes = WriteRecord()
        self.waits = WaitState()
        self.retry = RetryState()

        self.gates: dict[str, Gate] = {}
        self.announced: dict[str, str] = {}
        """When each gate opened, or people were last reminded of it."""
        self.closed: dict[str, str] = {}
        """What became of each gate that is no longer open."""
        self.answers: dict[tuple[str, str], tuple[Gate, GateDecision]] = {}
        """By run and place."""
        self.approvals = ApprovalState()
        self.terms = Terms(tier=self.setup.options.tier)
        self.policy: PolicyState | None = None
        """Set if the run traces origins, as any under a policy does."""
        self.dry_run: Value | None = None
        self._plan_gate: Gate | None = None
        """Its own that was answered last."""
        self.receipts: list[Receipt] = []
        self.steering: list[Pause | Resume] = []
        """In order, for its children to follow."""
        self.tree = TreeState()
        self.former_children: list[str] = []
        """Those that it started before its last setback."""
        for event in events:
            self.apply(event)

    @property
    def id(self) -> str:
        return self.started.run

    @property
    def setup(self) -> e.Setup:
        return self.started.setup

    @property
    def status(self) -> e.Status:
        if self.ended:
            return self.ended.status
        if self.stop:
            return "running"
        return "paused" if self.paused else "waiting" if self.gates else self.phase

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.outline.nodes if self.outline else ()

    @property
    def direct(self) -> bool:
        return self.choice is not None and self.choice.mode == "direct"

    @property
    def round(self) -> int:
        """The number of the current revision or turn."""
        return len(self.revisions) + len(self.turns)

    @property
    def readable(self) -> dict[str, Node]:
        return {name: record.node for name, record in self.steps.items() if record.readable}

    def tool_of(self, node: Node) -> PinnedTool | None:
        return self.setup.tools.get(node.tool or "")

    def is_write(self, node: Node) -> bool:
        return (tool := self.tool_of(node)) is not None and tool.writes

    def unfinished(self, nodes: Iterable[Node]) -> list[Node]:
        return [node for node in nodes if not self.steps[node.id].outcome]

    def sources(self, names: Iterable[str]) -> dict[str, Value]:
        """What references to these steps, or to the inputs, give."""
        return {name: (self.started.inputs if name == INPUT else self.steps[name].value).reference() for name in names}

    def pending_writes(self) -> list[Node]:
        return [node for node in self.unfinished(self.nodes) if self.is_write(node)]

    def pending_calls(self, node: Node) -> list[PreparedCall]:
        record = self.steps[node.id]
        return [call for call in record.calls or () if call.item not in record.items]

    def unknown_writes(self) -> list[tuple[str, str]]:
        """The id and the tool of each of its own calls whose outcome nobody knows."""
        return [
            (call_id(name, item), record.node.tool)
            for name, record in self.steps.items()
            for item, outcome in (*record.items.items(), (None, record.outcome))
            if record.node.tool and outcome and outcome.status == "unknown"
        ]

    def gate_at(self, run: str, place: str) -> Gate | None:
        return next((gate for gate in self.gates.values() if (gate.run, gate.place) == (run, place)), None)

    def listing(self) -> Listing:
        return Listing(
            id=self.id,
            kind=self.started.kind,
            root=self.started.root,
            thread=self.started.thread,
            agent=self.setup.agent,
            request=self.started.title,
            requester=self.started.requester and self.started.requester.name,
            status=self.status,
            started_at=self.started.at,
            ended_at=self.ended and self.ended.at,
            gates=tuple(gate.kind for gate in self.gates.values()),
            cost=self.ledger.used["cost"],
            waits=self.waits.gists,
        )

    def apply(self, event: e.RunEvent) -> None:
        match event:
            case e.StepStarted():
                self._start(event)
            case e.StepFinished():
                self._finish(event)
            case e.Started():
                self.started, self.ledger = event, Ledger(event.setup.limits)
                self.terms = Terms(tier=event.setup.options.tier, untrusted=event.setup.untrusted)
                self.policy = event.untrusted and PolicyState(event.setup, event.untrusted)
            case e.ThreadJoined():
                self.thread = event
                self.ledger.hold_to_thread(event.cost_left)
            case e.ModeChosen():
                self.choice = event.choice
            case e.PlanRevised():
                self._revise(event)
            case e.SetBack():
                self._set_back(event)
            case e.Approved():
                self._approve(event)
            case e.GateWaived():
                self.approvals.waived = True
            case e.DryRunEnded():
                self.dry_run = event.planned
            case e.TurnTaken():
                self.turns.append(event)
                del self.messages[: event.heard]
                self.turn_due &= bool(self.messages)
                self.writes.untold.clear()
                self.writes.reported.clear()
                self._follow(event.outline)
            case e.WriteSettled():
                self.retry.settled[event.key] = event
            case e.CarriedOver():
                carry_over(self, event)
            case e.Told():
                self.messages.append(event.text)
                self.turn_due |= event.due
            case e.ModelCalled():
                self.usage.append(event.usage)
                self.ledger.charge(event.usage)
            case e.CallExtracted(call=call):
                self.steps[call.step].extracted[call.item] = call
            case e.CallsReady():
                self.steps[event.step].calls = event.calls
                self.steps[event.step].filtered_out = event.filtered_out
            case e.CallsEdited():
                self.steps[event.step].calls = event.calls
                self.approvals.confirmed |= {call.id: call for call in event.calls if call.id in event.approved}
            case e.WriteRetried():
                pass
            case e.WaitBegan() | e.WaitEnded():
                self.waits.apply(event)
            case e.EventReceived():
                self.waits.apply(event)
                self.receipts += filter(None, [event.receipt])
            case e.GateOpened():
                self.gates[event.gate.id], self.announced[event.gate.id] = event.gate, event.at
            case e.Reminded():
                gate, self.announced[event.gate] = self.gates[event.gate], event.at
                self.gates[gate.id] = gate.model_copy(update={"reminders": (gate.reminders or 0) + 1})
            case e.Voted():
                self._take(event)
            case e.GateClosed():
                self._close(event.gate, event.how)
            case e.Decided():
                self._take(event)
                self._decide(event.decision)
            case e.Refused():
                self.receipts.append(event.receipt)
            case e.Concluded():
                self.result, self.verdict, self.concluded = event.result, None, True
                self.phase = "verifying" if self.setup.verified else self.phase
            case e.Answered():
                self.answered = event
            case e.Warned():
                self.warnings.append(event.text)
            case e.Judged():
                self.verdict = event.verdict
            case e.ChildStarted():
                self._start_child(event)
            case e.ChildEnded():
                self.waits.abandon(event.child)
                self.tree.apply(event)
                if event.child in self.ledger.leases:
                    self.writes.child_ended(event)
                    self.ledger.settle(event.child, event.spent)
                    self.usage += event.usage
            case e.ChildSpent() | e.Messaged() | e.Responded():
                self.tree.apply(event)
            case e.ChildWrote():
                self.writes.add(event.write)
            case e.Inherited():
                self.writes.inherit(event.writes)
            case e.WritesHandedOver():
                self.writes.of_children.setdefault(event.child, []).extend(event.writes)
            case e.WritesForgotten():
                self.writes.forgotten = event.writes
            case e.Stopping():
                self.stop = event
            case e.Undone():
                self.writes.undone[event.write] = event
            case e.Ended():
                self.ended = event
                self.waits.open.clear()
            case _:
                assert_never(event)
        if self.policy:
            self.policy.apply(event, self.steps, self.nodes, self.round)

    def _start_child(self, event: e.ChildStarted) -> None:
        self.tree.apply(event)
        if event.parent == self.id:
            self.ledger.leases[event.child] = event.lease
            self.ledger.used["spawns"] += event.how == "spawn"

    def _follow(self, outline: CompiledPlan) -> None:
        self.outline, self.steps = outline, revised(self.steps, outline.nodes, self.round - 1)
        self.setback, self.failure, self.concluded, self.phase = None, None, False, "running"
        self.answered = None
        self.approvals.next_round()
        self.waits.abandon(self.id)

    def _revise(self, event: e.PlanRevised) -> None:
        # A later stage has seen its writes. It may ask for another, if a person is sure to be asked.
        asks_again = self.setup.gated and not self.setup.policy and self.setup.version > 1
        goes_on = asks_again and self._last_cause == "stage" and not self.writes.has_reusable
        self.revisions.append(event)
        self._follow(event.outline)
        if not goes_on:
            self.writes.start_over(write for node in self.nodes for write in self.steps[node.id].writes)
        self._charged = False

    @property
    def _last_cause(self) -> e.Cause | None:
        return self.setbacks[-1].cause if self.setbacks else None

    def _set_back(self, event: e.SetBack) -> None:
        self.setbacks.append(event)
        self.waits.abandon(self.id)
        self.setback, self.phase, self.answered = event, "planning", None
        self.approvals.owed |= event.unapproved
        self.former_children = [child.start.child for child in self.tree.under(self.id)]
        if event.cause == "stage" and not self._charged:  # or stages that only skip and reuse would never end
            self.ledger.used["steps"] += not self.ledger.lacks("steps")
        if event.cause == "guidance":
            self.guidance.clear()
        if event.cause == "rejection":
            self.approvals.withdraw()
        if self.turns:
            self.messages.append(event.detail)
            self.writes.start_over()

    def _approve(self, event: e.Approved) -> None:
        self.approvals.approve_plan(event, self._plan_gate, writes := self.pending_writes())
        if self._plan_gate and self.revisions[-1].origin == "edit":
            unread = (
                node for node in writes if any(not self.steps[name].outcome for name in node.sources if name != INPUT)
            )
            self.approvals.hold_through_edit(self._plan_gate, unread)

    def _start(self, event: e.StepStarted) -> None:
        self.steps[event.step].started[event.item] = self.ledger.clock
        self._charged = True
        self.ledger.used["steps"] += event.item is None
        self.ledger.used["tool_calls"] += event.tool is not None

    def _finish(self, event: e.StepFinished) -> None:
        record, outcome = self.steps[event.step], event.outcome
        tool = self.setup.tools.get(event.tool or "")
        if event.item in record.started:
            self.ledger.work(outcome.seconds, since=record.started[event.item])
            self.ledger.used["tool_calls"] -= tool is not None and not outcome.called
        if event.item is None:
            record.outcome, record.calls = outcome, None
            self.approvals.spent[record.node.fingerprint] += self.is_write(record.node) and outcome.status != "failed"
        else:
            record.items[event.item] = outcome
        # Nothing of a plan is written once one of its writes is denied, whatever its `on_error` says.
        vetoed = outcome.refused_by == "policy" and self.is_write(record.node) and not self.direct
        if outcome.status == "failed" and (vetoed or not record.node.tolerant):
            self.failure = self.failure or f'step "{call_id(event.step, event.item)}" failed: {outcome.error}'
        if outcome.reused:
            record.writes.append(earlier := self.writes.reuse(outcome.fingerprint))
            if self._last_cause not in ("failed_step", "failed_verdict"):  # it may have been meant as another
                name = call_id(event.step, event.item)
                self.warnings.append(f'step "{name}" wrote nothing: an equal write was made as "{earlier.step}"')
        elif tool and tool.writes and outcome.status == "completed" and not outcome.made_by:
            step = call_id(event.step, event.item)
            write = FinishedWrite(
                run=self.id, step=step, tool=tool.name, digest=tool.digest, has_undo=tool.has_undo, outcome=outcome
            )
            self.writes.add(write)
            record.writes.append(write)

    def _close(self, gate: str, how: str) -> None:
        del self.gates[gate]
        self.closed[gate] = how

    def _take(self, event: e.Decided | e.Voted) -> None:
        decision, who, reason = event.decision, event.signatory, None
        if who and isinstance(decision, Approve | Resolve) and (voting := (gate := self.gates[decision.gate]).voting):
            voting = voting.without(event.lapsed).with_vote(Vote(decision=decision, signatory=who))
            self.gates[gate.id] = gate.model_copy(update={"voting": voting})
            reason = f"it still needs {voting.wanted}" if voting.unmet else None
        elif who and isinstance(decision, Edit) and self.gates[decision.gate].run == self.id:
            self.approvals.editors.add(who.name)
        receipt = receipt_for(decision)
        self.receipts.append(receipt.model_copy(update={"signed": True, "reason": reason}) if who else receipt)

    def _decide(self, decision: Decision) -> None:
        match decision:
            case Pause():
                self.paused = True
                self.steering.append(decision)
            case Resume():
                self.paused = False
                self.steering.append(decision)
                self.guidance += filter(None, [(decision.guidance or "").strip()])
            case Cancel():
                reason = f"cancelled by {decision.by}" if decision.by else "cancelled"
                self.stop = e.Stopping(status="cancelled", reason=reason, undo=decision.undo)
            case _:
                gate = self.gates[decision.gate]
                self.answers[gate.run, gate.place] = gate, decision
                self._close(decision.gate, f"answered with {decision.signal}")
                objects = isinstance(decision, Reject) or bool(gate.voting and gate.voting.skip)
                self.approvals.objected |= objects and gate.kind in ("plan", "confirm")
                if gate.run == self.id and gate.kind == "plan":
                    self._plan_gate = gate
                elif gate.run == self.id and gate.kind == "confirm" and isinstance(decision, Approve):
                    self.approvals.confirm(gate, decision)
