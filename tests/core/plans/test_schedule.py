"""The order of steps, for any graph."""

from hypothesis import given, settings
from hypothesis import strategies as st

from jalon.core import Plan, Step
from jalon.core.base.tools import ToolSpec
from jalon.core.plans.compiled import nodes_of
from jalon.core.plans.schedule import MAX_FUSED, schedule

TOOLS = {
    "read": ToolSpec(name="read", read_only=True),
    "quick": ToolSpec(name="quick", read_only=True, quick=True),
    "write": ToolSpec(name="write"),
}


def groups(steps, eager=False):
    return list(schedule(nodes_of(Plan(steps=steps), TOOLS, {}), TOOLS, eager=eager))


@st.composite
def plans(draw):
    steps = []
    for n in range(draw(st.integers(1, 25))):
        after = draw(st.sets(st.sampled_from([step.id for step in steps]), max_size=3)) if steps else ()
        steps.append(Step(id=f"s{n}", tool=draw(st.sampled_from([*TOOLS, None])), depends_on=sorted(after)))
    return draw(st.permutations(steps))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(plans())
def test_only_reads_share_a_group_and_eager_moves_none_across_anything_else(steps):
    def stretches(eager):
        """The steps that are not reads, in order, each with all that has finished before it."""
        done, found = set(), []
        for group in groups(steps, eager):
            for wave in group.waves:
                assert all(set(node.after) <= done | {other.id for other in wave if eager} for node in wave)
                if any(node.tool not in ("read", "quick") for node in wave):
                    assert len(group.nodes) == 1
                    found.append((wave[0].id, set(done)))
                done |= {node.id for node in wave}
        assert done == {step.id for step in steps}
        return found

    assert stretches(eager=False) == stretches(eager=True)


def test_a_level_with_a_write_runs_in_plan_order():
    steps = [Step(id=name, tool=tool) for name, tool in zip("abc", ("read", "write", "read"), strict=True)]
    assert [[node.id for node in group.nodes] for group in groups(steps)] == [["a"], ["b"], ["c"]]


def test_quick_reads_are_fused_in_batches_that_fit_a_payload():
    fused = groups([Step(id=f"s{n}", tool="quick") for n in range(MAX_FUSED + 1)])
    assert [(group.fused, len(group.nodes)) for group in fused] == [(True, MAX_FUSED), (True, 1)]
