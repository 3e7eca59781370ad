"""The guarantees hold over any mix of revisions, decisions, delegations and failures."""

from collections import defaultdict
from datetime import UTC, datetime

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from jalon.core.approvals.decisions import Approve, Edit, Pause, Reject, Resume
from jalon.core.approvals.refusals import after_edit, refusal
from jalon.core.runs import events as e
from jalon.core.runs.calls import Outcome
from jalon.core.runs.guarantees import breaches
from jalon.core.runs.next_action import next_action
from tests.support.events import approved_at, revision, started
from tests.support.simulation import READ, Tree, Wish

NOW = datetime(2030, 1, 1, tzinfo=UTC)
WISHES = [
    Wish("pay", READ),
    Wish("pay", 1),
    Wish("delegate"),
    Wish("pay", (1, 1)),
    Wish("pay", 1, True),
    Wish("wire", 1),
]
PLANS = st.lists(st.sampled_from(WISHES + WISHES[:3]), min_size=1, max_size=3)
FAULTS = st.lists(st.sampled_from([None, "fails", "dies after", "dies before"]), max_size=2)


class World:
    """A ledger of effects, and a person's notes of what they allowed. It asks neither `authorize` nor the record."""

    def __init__(self, gated):
        self.gated = gated
        self.effects = {}
        self.allowed = defaultdict(list)
        """By run: each a wish with the call that was shown, or with None if its value was marked unknown."""
        self.confirmed = defaultdict(list)
        self.counted_on = defaultdict(set)
        """By run and step of its current plan: the effects that stand for it."""
        self.touched = defaultdict(set)
        """By run: the effects that it, or a completed run under it, has ever counted on."""
        self._makers = {}
        self._set_aside = {}
        """The same for finished steps that a plan dropped. A later one may list them again."""

    def approved(self, run, calls, skipped):
        allowed = self.allowed[run.state.id] = []
        for step in run.state.pending_writes():
            wish, its = run.wishes[step.id], [each for each in calls if each.step == step.id]
            allowed += [(wish, each.fingerprint) for each in its if each.id not in skipped]
            if not (its or step.each or step.from_model):
                allowed.append((wish, None))

    def revised(self, run):
        self.confirmed[run.state.id].clear()
        for at in [at for at in self.counted_on if at[0] == run.state.id]:
            self._set_aside[at] = self.counted_on.pop(at)
        for step in run.state.nodes:
            keys = self._set_aside.pop(at := (run.state.id, step.id), set())
            self.counted_on[at] = keys if run.state.steps[step.id].outcome else set()

    def written(self, run, call, key):
        name, wish = run.state.id, run.wishes[call.step]
        if (call.id, call.fingerprint) not in self.confirmed[name]:
            assert call.tool != "wire", "it was not confirmed"
            if self.gated:
                notes = [note for note in ((wish, call.fingerprint), (wish, None)) if note in self.allowed[name]]
                assert notes, "nobody allowed this value"
                self.allowed[name].remove(notes[0])
        equal = {earlier for earlier, effect in self.effects.items() if effect == call.fingerprint}
        assert equal <= set().union(*self.counted_on.values()), "an equal write was left over, and is made again"
        self.effects[key] = call.fingerprint
        self._makers[key] = f"{name}/"
        self._count_on(name, call.step, {key})

    def reused(self, run, call, key):
        assert self.effects[key] == call.fingerprint
        assert not any(key in keys for keys in self.counted_on.values()), "one write stands for two calls"
        self._count_on(run.state.id, call.step, {key})

    def settled(self, run, call, key):
        self._makers[key] = f"{run.state.id}/"
        self.reused(run, call, key)

    def child_ended(self, parent, child, status):
        self.counted_on = defaultdict(set, {at: keys for at, keys in self.counted_on.items() if at[0] != child})
        if status == "completed":
            # All of it is that child's work, until its parent plans again.
            its = {key for key, maker in self._makers.items() if maker.startswith(f"{child}/")}
            self._count_on(parent.state.id, "delegates", self.touched[child] | its)

    def _count_on(self, run, step, keys):
        self.counted_on[run, step] |= keys
        self.touched[run] |= keys


class AnyHistory(RuleBasedStateMachine):
    tree = None

    @initialize(tier=st.sampled_from(["assisted", "bounded_autonomous"]), gate=st.sampled_from(["first_write", "plan"]))
    def start(self, tier, gate):
        first = started(tier, gate, version=e.VERSION, models={"planner": "m"})
        self.world = World(first.setup.gated)
        self.tree = Tree(first, self.world)

    @rule(wishes=PLANS, names=st.sampled_from("ab"), price=st.sampled_from([None, 1, 2]), faults=FAULTS)
    def revise(self, wishes, names, price, faults):
        """By an edit at a plan gate, and otherwise by the planner, on guidance if nothing else has asked for it."""
        run, self.tree.faults = self.tree.run, list(faults)
        self.tree.price = price or self.tree.price
        plan = revision(*run.nodes_for(wishes, names, reads_again=price is not None))
        if edited := run.gate and run.gate.kind == "plan" and not faults:
            run.record(*after_edit(run.state, Edit(gate=run.gate.id, plan=""), plan, NOW))
            self.world.approved(run, (), ())
        elif next_action(run.state) != "plan":
            self._decide(Pause())
            self._decide(Resume(guidance="otherwise"))
            run.set_back("guidance")
        if not edited:
            run.record(plan)
        self.world.revised(run)
        self.tree.go_on()

    @rule(verdict=st.sampled_from(["yes", "yes", "yes", "skip", "no"]))
    def answer(self, verdict):
        """At a gate, a person does. A child that has no more to do ends, and any other may be given up."""
        run, gate = self.tree.run, self.tree.run.gate
        if gate and verdict == "no":
            self._reject(run, gate)
        elif gate:
            self._approve(run, gate, Approve(gate=gate.id, skip=[0] if verdict == "skip" and gate.calls else []))
        elif run is not self.tree.root:
            self.tree.end_child("completed" if run.state.concluded and verdict == "yes" else "failed")
        self.tree.go_on()

    def _approve(self, run, gate, approval):
        self._decide(approval)
        skipped = [gate.calls[position].id for position in approval.skip]
        if gate.kind == "plan":
            self.world.approved(run, gate.calls, skipped)
            run.record(approved_at(gate, approval))
        else:
            let_through = [(each.id, each.fingerprint) for each in gate.calls if each.id not in skipped]
            self.world.confirmed[run.state.id] += let_through

    def _reject(self, run, gate):
        self._decide(Reject(gate=gate.id))
        if gate.kind == "plan":
            self.world.allowed[run.state.id].clear()
            run.set_back("rejection")
        else:
            run.finish(run.state.steps[gate.calls[0].step].node, Outcome.failure("rejected"))

    def _decide(self, decision):
        run = self.tree.run
        assert refusal(run.state, decision, NOW) is None
        run.record(e.Decided(decision=decision))
        assert refusal(run.state, decision, NOW), "it would count twice"

    def teardown(self):
        if self.tree:
            assert breaches({run.state.id: run.journal for run in self.tree.all}) == []
            standing = [write.key for write in self.tree.root.state.writes.standing]
            assert len(standing) == len(set(standing)), "the root would undo a write twice"
            assert set(standing) <= set(self.world.effects) <= {*standing, *self.tree.root.state.writes.unknown}


TestAnyHistory = AnyHistory.TestCase
TestAnyHistory.settings = settings(
    max_examples=300, stateful_step_count=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
