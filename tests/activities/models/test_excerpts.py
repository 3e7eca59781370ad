import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jalon.activities.models.excerpts import excerpt, excerpts
from jalon.activities.models.prompt_context import StepView, steps_section

ROWS = [{"id": n, "note": "x" * 30} for n in range(500)]
MARK = "… [cut: 500 items in all]"
DATA = st.recursive(
    st.text(max_size=200) | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text(max_size=4), inner, max_size=4),
    max_leaves=20,
)


@pytest.mark.parametrize("rows", [ROWS, json.dumps(ROWS, indent=2), excerpt(ROWS, 5000)], ids=["data", "text", "cut"])
def test_a_list_is_cut_by_whole_items(rows):
    *kept, mark = json.loads(excerpt(rows, 1000))
    assert (kept, mark) == (ROWS[:19], MARK)


def test_the_fields_beside_a_long_list_stay():
    cut = json.loads(excerpt({"page": {"rows": ROWS}, "next": "abc"}, 1000))
    assert (cut["page"]["rows"][-2:], cut["next"]) == ([ROWS[len(cut["page"]["rows"]) - 2], MARK], "abc")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(DATA, st.integers(0, 400))
def test_an_excerpt_keeps_to_its_limit(data, limit):
    assert len(excerpt(data, limit)) <= limit


@pytest.mark.parametrize("steady", [False, True])
def test_the_newest_output_stays_whole(steady):
    cut = excerpts(["short", "a" * 20_000, "b" * 20_000, "c" * 20_000], 24_000, newest=1, steady=steady)
    assert (cut[0], cut[3]) == ("short", "c" * 20_000)
    assert cut[1].startswith("a" * 900) and sum(map(len, cut)) <= 24_000


def test_a_planner_sees_the_last_steps_output_whole():
    steps = [StepView(name, "read", output=name * 15_000) for name in "abc"]
    assert "c" * 15_000 in steps_section(steps, 21_000)


def test_older_outputs_read_the_same_from_turn_to_turn():
    firsts = {excerpts(["x" * 2000] * turns, 24_000, newest=1, steady=True)[0] for turns in range(1, 100)}
    assert len(firsts) <= 5
