"""However a tree of runs delegates, spawns, spends and dies, it stays inside its root's limits."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from jalon.core.base.budget import COUNTED, Limits
from jalon.core.contracts.tree import ChildSpec
from jalon.core.contracts.workflows import RunRef
from jalon.core.runs.events import ChildEnded, Setup, Started
from jalon.core.runs.state import RunState
from jalon.core.tree.children import budget_refusal, child_input, lease_for, start_of

LIMITS = st.builds(
    Limits,
    steps=st.integers(0, 40),
    tool_calls=st.integers(0, 30),
    wall_time=st.just(60),
    tokens=st.integers(0, 500),
    depth=st.integers(0, 4),
    spawns=st.integers(0, 5),
    cost=st.integers(0, 999).map(lambda cents: cents / 100),
)
ACTS = st.sampled_from(["delegation", "spawn", "spawn", "spend", "spend", "spend", "end", "die"])


def root_with(limits):
    return RunState("r", [Started(run="r", setup=Setup(limits=limits))])


def commission(how, **more):
    return ChildSpec(how=how, agent="a", title="", events=(Started(run=""),), **{"begets": True} | more)


def begin(parent, made, *shares):
    start = start_of(parent, made, lease_for(parent.ledger, made, *shares))
    parent.apply(start)
    return RunState(start.child, child_input(RunRef(id=parent.id, root="r", origin=""), start, made).events)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(LIMITS, st.lists(st.tuples(ACTS, st.integers(0, 99), st.integers(1, 4)), min_size=20, max_size=60))
def test_no_tree_passes_a_limit(limits, acts):
    root = root_with(limits)
    live, real = {"r": root}, Counter()
    for act, choice, amount in acts:
        run = [*live.values()][choice % len(live)]
        if act == "spend":
            for name in ("steps", "tool_calls", "tokens", "cost"):
                spent = min(run.ledger.left(name), amount**3)
                run.ledger.used[name] += spent
                real[name] += spent
        elif act in ("delegation", "spawn"):
            if not budget_refusal(run.ledger, made := commission(act)):
                child = begin(run, made, amount, choice % amount)
                live[child.id] = child
                real["spawns"] += act == "spawn"
        elif run is not root and (act == "die" or not run.ledger.leases):
            spent = run.ledger.used if act == "end" else None
            live[run.id.rpartition("/")[0]].apply(ChildEnded(child=run.id, status="failed", spent=spent))
            live = {name: each for name, each in live.items() if not f"{name}/".startswith(f"{run.id}/")}
        for name in COUNTED:  # what was really spent, and all that could still be, by every run at once
            most = real[name] + sum(each.ledger.left(name) for each in live.values())
            assert round(most, 9) <= getattr(limits, name)
        assert max(root.ledger.used["depth"], *(name.count("/") for name in live)) <= limits.depth


def test_children_that_run_together_split_the_remainder_and_give_back_what_they_leave():
    root = root_with(Limits(steps=80, tool_calls=9, wall_time=60))
    children = [begin(root, commission("task", levels=0), shares) for shares in range(8, 0, -1)]
    assert [child.ledger.limits.tool_calls for child in children] == [2, 1, 1, 1, 1, 1, 1, 1]
    for child in children:
        child.ledger.used |= {"tool_calls": 1, "wall_time": 5}
        root.apply(ChildEnded(child=child.id, status="completed", spent=child.ledger.used))
    assert (root.ledger.left("tool_calls"), root.ledger.clock, root.ledger.used["depth"]) == (1, 5, 0)


def test_a_lease_is_cut_to_a_timeout_and_has_no_spawns_that_its_holder_cannot_use():
    root = root_with(Limits(steps=8, tool_calls=9, wall_time=60, depth=2, spawns=3))
    limits = lease_for(root.ledger, commission("spawn", begets=False, seconds=5)).limits
    assert limits == Limits(steps=8, tool_calls=9, wall_time=5, depth=1, spawns=0)
