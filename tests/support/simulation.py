"""A tree of runs with no server. The rules and the fold are real; this stands in for the workflows, tools and store."""

from dataclasses import dataclass, field
from typing import NamedTuple

from jalon.core.approvals.authorize import authorize, to_confirm, unprepared_call
from jalon.core.approvals.plan_gate import at_plan_gate, foreseeable_writes, plan_gate_due
from jalon.core.base.budget import Limits
from jalon.core.base.tools import PinnedTool
from jalon.core.base.values import Value
from jalon.core.contracts.workflows import RunRef
from jalon.core.runs import events as e
from jalon.core.runs.activity_inputs import call_of
from jalon.core.runs.calls import FinishedWrite, Outcome
from jalon.core.runs.next_action import Revise, next_action
from jalon.core.runs.state import RunState
from tests.support.events import NOTHING, TOOLS, call, gate, node, setback, shown

LIMITS = Limits(steps=400, tool_calls=400, wall_time=1)
DELEGATE = PinnedTool(name="delegate", digest="", read_only=True, in_workflow=True)
READ = "the price"
"""As an amount: whatever the step `look` gives."""


class Wish(NamedTuple):
    """What a planner wants of one step."""

    tool: str
    amount: int | str | tuple[int, ...] = 0
    from_model: bool = False


@dataclass
class Run:
    state: RunState = field(default_factory=RunState)
    journal: list = field(default_factory=list)
    wishes: dict[str, Wish] = field(default_factory=dict)
    delegating: object = None

    def record(self, *events):
        for event in events:
            self.state.apply(event)
            self.journal.append(event.model_dump(mode="json"))

    @property
    def gate(self):
        return next(iter(self.state.gates.values()), None)

    def nodes_for(self, wishes, names, *, reads_again):
        """A read runs again if a new step comes before it, and its fingerprint stays the same."""
        first = [node(f"first{self.state.round}", "get")] if reads_again else []
        nodes = [*first, node("look", "get", after=tuple(each.id for each in first))]
        for position, wish in enumerate(wishes):
            self.wishes[name := f"{names}{position}"] = wish
            sources = ("look",) if wish.amount == READ else ()
            kind = {"each": type(wish.amount) is tuple, "from_model": wish.from_model}
            tolerant = wish.tool == "delegate"
            nodes.append(
                node(name, wish.tool, fingerprint=repr(wish), sources=sources, after=sources, tolerant=tolerant, **kind)
            )
        return nodes

    def calls_of(self, step):
        amount = self.wishes[step.id].amount
        if step.each:
            return [call(step, each, item, references=None) for item, each in enumerate(amount)]
        if amount == READ:
            return [call(step, self.state.steps["look"].value.data)]
        return [call(step, amount, references=None)]

    def open_plan_gate(self):
        state = self.state
        calls = [each for step in foreseeable_writes(state) for each in self.calls_of(step)]
        fed = [step for step in state.pending_writes() if step.sources and "look" in state.readable]
        values = [shown(step, state.steps["look"].value.data) for step in fed]
        self.open("plan", calls, shown=values, revision=len(state.revisions))

    def open(self, kind, calls, **more):
        self.record(e.GateOpened(gate=gate(kind, *calls, run=self.state.id, **more).numbered(len(self.journal))))

    def set_back(self, cause):
        self.record(*(e.GateClosed(gate=each, how="withdrawn") for each in self.state.gates))
        self.record(setback(cause, unapproved=cause in ("rejection", "guidance") and plan_gate_due(self.state)))

    def finish(self, step, outcome, made=None):
        self.record(e.StepFinished(step=step.id, item=made and made.item, tool=made and made.tool, outcome=outcome))


class Tree:
    """Only its deepest live run moves. `world` is told of each write that is made, settled or reused."""

    def __init__(self, first, world):
        setup = first.setup.model_copy(update={"limits": LIMITS, "tools": TOOLS | {"delegate": DELEGATE}})
        self.root = Run()
        self.root.record(first.model_copy(update={"setup": setup}))
        self.live, self.all, self.world = [self.root], [self.root], world
        self.price = 1
        self.faults = []
        """What befalls the next writes: None, "fails", "dies before" or "dies after"."""
        self._claims = set()

    @property
    def run(self):
        return self.live[-1]

    def go_on(self):
        """Until a person or a model is needed."""
        while not self.run.gate:
            match next_action(self.run.state):
                case Revise(cause):
                    self.run.set_back(cause)
                case "plan_gate":
                    self.run.open_plan_gate()
                case "run_steps":
                    self._step(self.run, self.run.state.unfinished(self.run.state.nodes)[0])
                case "conclude":
                    self.run.record(e.Concluded(result=NOTHING))
                case _:
                    return

    def _step(self, run, step):
        state = run.state
        if step.tool == "get":
            return run.finish(step, Outcome(status="completed", output=Value.of(self.price)))
        if step.tool == "delegate":
            return self._delegate(run, step)
        if state.steps[step.id].calls is None:
            if bare := unprepared_call(state, step):
                return self._make(run, step, bare)
            run.record(e.CallsReady(step=step.id, calls=run.calls_of(step)))
        if at_plan_gate(state):
            return None
        if not (pending := state.pending_calls(step)):
            return run.finish(step, Outcome(status="completed"))
        if denied := [each for each in pending if authorize(state, each).decision == "deny"]:
            return run.finish(step, Outcome(status="skipped"), denied[0])
        if waiting := to_confirm(state, pending):
            return run.open("confirm", waiting)
        return self._make(run, step, pending[0])

    def _make(self, run, step, prepared):
        state, real = run.state, prepared if prepared.args else run.calls_of(step)[0]
        if (equal := state.writes.equal_to(prepared)) and equal.outcome.status == "completed":
            self.world.reused(run, real, equal.key)
            return run.finish(step, equal.outcome.model_copy(update={"reused": True, "called": False}), real)
        assert authorize(state, prepared).allowed, "the run would be stuck at this call"
        key = call_of(RunRef.model_construct(id=state.id, origin=""), state, step, prepared).key
        fault = self.faults.pop(0) if self.faults and key not in self._claims else None
        run.record(e.StepStarted(step=step.id, item=real.item, tool=step.tool))
        if fault == "fails" or (fault and run is self.root):
            return run.finish(step, Outcome.failure("no"), real)
        if key in self._claims:
            self.world.settled(run, real, key)
        elif fault != "dies before":
            self._claims.add(key)
            self.world.written(run, real, key)
        status = "unknown" if fault else "completed"
        outcome = Outcome(status=status, called=True, key=key, fingerprint=real.fingerprint)
        if run is not self.root:
            write = FinishedWrite(run=state.id, step=real.id, tool=step.tool, digest="", has_undo=True, outcome=outcome)
            self.root.record(e.ChildWrote(write=write))
        return self.end_child("failed") if fault else run.finish(step, outcome, real)

    def _delegate(self, run, step):
        state, child = run.state, Run()
        if not state.ledger.limits.depth:
            return run.finish(step, Outcome.failure("too deep"))
        name, lease = f"{state.id}/{len(self.all)}", state.ledger.carve(2)
        start = e.ChildStarted(child=name, parent=state.id, how="delegation", agent="", title="", lease=lease)
        self._tell(run, start)
        setup = state.setup.model_copy(update={"limits": lease.limits})
        child.record(e.Started(run=name, root="r", setup=setup), e.Inherited(writes=state.writes.reusable))
        run.delegating = step
        self.live.append(child)
        self.all.append(child)

    def end_child(self, status):
        child, parent = self.live.pop().state, self.run
        parent.record(e.WritesHandedOver(child=child.id, writes=self.root.state.writes.under([child.id])))
        reused = child.writes.inherited_and_reused
        self._tell(parent, e.ChildEnded(child=child.id, status=status, spent=child.ledger.used, reused=reused))
        self.world.child_ended(parent, child.id, status)
        parent.finish(parent.delegating, Outcome(status=status))

    def _tell(self, run, event):
        run.record(event)
        if run is not self.root:
            self.root.record(event)
