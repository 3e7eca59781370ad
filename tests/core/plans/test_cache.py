from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jalon.core.base.tools import ToolSpec
from jalon.core.config.settings import Agent
from jalon.core.plans.cache import CachedPlan, cache_key

AGENT = Agent(goal="Help", instructions="Be brief")
TOOLS = {name: ToolSpec(name=name) for name in ("read", "unused")}


def cached(request, **step):
    plan = {"steps": [{"id": "a", "tool": "read", **step}]}
    return CachedPlan.of("key", "support", AGENT, TOOLS, request, plan, datetime(2026, 1, 1, tzinfo=UTC))


def key(name="support", agent=AGENT, tools=("a", "b"), request="Refund it", inputs=("x", "y")):
    return cache_key(name, agent, tools, request, inputs)


def test_the_key_ignores_order_case_and_spacing_and_nothing_else():
    assert key() == key(tools=("b", "a"), request=" refund\n\tIT ", inputs=("y", "x"))
    others = [key(name="sales"), key(agent=Agent(version="2")), key(tools=("a",)), key(request="Refundit")]
    assert len({key(), key(inputs=("x",)), *others}) == 6


@pytest.mark.parametrize("change", [{"goal": "Sell"}, {"instructions": "Be kind"}])
def test_a_changed_brief_refuses_the_plan(change):
    assert "goal or instructions" in cached("Go").refusal(AGENT.model_copy(update=change), TOOLS, "Go")


def test_only_the_schemas_of_used_tools_matter():
    def refusal(name, **change):
        return cached("Go").refusal(AGENT, TOOLS | {name: ToolSpec(name=name, **change)}, "Go")

    assert refusal("unused", parameters={}) is refusal("read", description="Reworded") is None
    for change in ({"parameters": {}}, {"returns": {"type": "string"}}, {"read_only": True}):
        assert refusal("read", **change) == 'the schema of the tool "read" has changed'
    assert cached("Go").refusal(AGENT, {}, "Go") == 'the tool "read" is gone'


@pytest.mark.parametrize(
    ("old", "new", "step", "cause"),
    [
        ("Open Report.txt", "Open report.txt", {"args": {"path": "docs/Report.txt"}}, 'case of "Report"'),
        ("Open report.txt", "Open report.TXT", {"args": {"paths": [{"report.txt": 1}]}}, 'case of "txt"'),
        ("打开Report文件", "打开report文件", {"args": {"path": "Report"}}, 'case of "Report"'),
        ("Find Ann", "Find ANN", {"args": {"id": "{{all[?name=='Ann'].id}}"}}, 'case of "Ann"'),
        ("If Paid, go", "If paid, go", {"when": "order.state == 'Paid'"}, 'case of "Paid"'),
        ("Greet Ann", "Greet ann", {"for_each": ["Ann"]}, 'case of "Ann"'),
        ("Spell Ann", "Spell ann", {"tool": None, "description": "Spell Ann"}, 'case of "Ann"'),
        ("Write a  b", "Write a b", {"args": {"text": "a  b"}}, 'spacing of "a b"'),
        ("Write 1\n2", "Write 1 2", {"args": {"text": "1\n2"}}, 'spacing of "1 2"'),
        ("Join with ' '", "Join with '\t'", {"args": {"separator": " "}}, "spacing"),
        ("Codes like ABC", "Codes like aBC", {"args": {"prefix": "AB"}}, 'of "AB"'),
        ("Go", "Stop", {}, "another request"),
    ],
)
def test_a_difference_in_text_that_the_plan_uses_refuses_it(old, new, step, cause):
    assert cause in cached(old, **step).refusal(AGENT, TOOLS, new)


def test_a_difference_elsewhere_does_not():
    plan = cached("Open the order Report.txt", description="Open it", args={"path": "Report.txt", "id": "{{order.id}}"})
    assert plan.refusal(AGENT, TOOLS, " OPEN  the Order\nReport.txt\n") is None


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("aB1.' \nσİß", min_size=1, max_size=12), st.randoms(use_true_random=False))
def test_text_copied_from_a_request_never_serves_one_that_lacks_it(old, random):
    new = "".join(random.choice([char, char.swapcase(), char * 2 if char.isspace() else char]) for char in old)
    start = random.randrange(len(old))
    copied = old.strip()[start : start + random.randint(1, 6)]
    assert copied in new or cached(old, args={"text": copied}).refusal(AGENT, TOOLS, new)
