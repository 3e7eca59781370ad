import pytest
from pydantic import ValidationError

from jalon.core import Agent, Options
from jalon.core.base.budget import Ledger, Limits


def test_a_budget_overrides_its_tier_and_a_run_overrides_its_agent():
    agent = Agent(tier="supervised", budget="strict").given(Options(budget={"tool_calls": 3}))
    assert agent.limits == Limits(steps=200, tool_calls=3, wall_time=120, tokens=8_000, depth=1, spawns=1)
    assert Agent().limits == Limits(steps=100, tool_calls=200, wall_time=1200, tokens=None, depth=2, spawns=3)


@pytest.mark.parametrize(
    ("typed", "seconds"), [(90, 90), ("90s", 90), ("5 min", 300), ("2h", 7200), ("3 days", 259200)]
)
def test_a_duration_is_read_as_people_type_it(typed, seconds):
    assert Options(gate_timeout=typed).gate_timeout.total_seconds() == seconds


@pytest.mark.parametrize("options", [{"budget": "lavish"}, {"gate_timeout": "5ms"}, {"budget": {"calls": 1}}])
def test_an_unclear_setting_is_refused(options):
    with pytest.raises(ValidationError):
        Options(**options)


def test_work_done_side_by_side_costs_its_longest():
    ledger = Ledger(Limits(steps=1, tool_calls=1, wall_time=10))
    for seconds in 3, 7, 5:
        ledger.work(seconds, since=0)
    assert (ledger.left("wall_time"), ledger.lacks("wall_time", "tokens")) == (3, None)
    ledger.work(3, since=ledger.clock)
    assert ledger.lacks("tokens", "wall_time") == "wall_time"
