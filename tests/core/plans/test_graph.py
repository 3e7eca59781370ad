from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jalon.core.base.errors import JalonError
from jalon.core.base.tools import ToolSpec
from jalon.core.plans.graph import dependencies, in_listed_order, levels, mermaid
from jalon.core.plans.plan import Plan, Step


def step(name, *reads, tool="read", **fields):
    return Step(id=name, tool=tool, args={read: f"{{{{{read}}}}}" for read in reads}, **fields)


def test_levels_follow_references_and_dependencies_and_keep_plan_order():
    plan = Plan(steps=(step("z", "b", "input", depends_on=("b", "gone")), step("c"), step("b"), step("a", "c")))
    assert dependencies(plan) == {"z": ("b",), "c": (), "b": (), "a": ("c",)}
    assert [[step.id for step in level] for level in levels(plan)] == [["c", "b"], ["z", "a"]]


def test_a_chain_of_any_length_has_levels():
    assert len(levels(Plan(steps=tuple(step(f"s{n}", f"s{n + 1}") for n in range(5000))))) == 5000


def test_a_cycle_is_named_in_the_order_of_need():
    with pytest.raises(JalonError, match="a -> b -> c -> a"):
        levels(Plan(steps=(step("a", "b"), step("b", "c"), step("c", "a"))))


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(["read", "write"]), st.sets(st.integers(0, 11), max_size=2)), max_size=12))
def test_in_listed_order_nothing_crosses_or_joins_a_write(drawn):
    steps = [step(f"s{n}", *(f"s{m}" for m in reads if m < n), tool=tool) for n, (tool, reads) in enumerate(drawn)]
    plan = in_listed_order(Plan(steps=tuple(steps)), lambda step: step.tool == "write")
    depth = {step.id: number for number, level in enumerate(levels(plan)) for step in level}
    for earlier, later in combinations(steps, 2):
        if "write" in (earlier.tool, later.tool) or earlier.id in later.args:
            assert depth[earlier.id] < depth[later.id]
    assert sum(len(step.depends_on) for step in plan.steps) <= 2 * len(steps)


def test_reads_between_two_writes_stay_side_by_side():
    plan = Plan(steps=(step("a", tool="write"), step("b"), step("c"), step("d", tool="write")))
    assert [len(level) for level in levels(in_listed_order(plan, lambda step: step.tool == "write"))] == [1, 2, 1]


def test_the_drawing_marks_writes_and_escapes_labels():
    plan = Plan(steps=(step("end"), step('"]<b>', "end", tool="write")))
    assert mermaid(plan, {"read": ToolSpec(name="read", read_only=True)}).splitlines() == [
        "flowchart TD",
        '    s1["end<br>read"]',
        '    s2{{"#34;#93;#60;b#62;<br>write (write)"}}',
        "    s1 --> s2",
    ]
