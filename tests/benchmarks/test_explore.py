from unittest.mock import patch

import pytest

from benchmarks.explore.bugs import BUGS, explore_with_bug
from benchmarks.explore.search import SCENARIOS, SHARED_SCENARIOS, explore
from jalon.activities.calls.settling import WriteSettler
from jalon.activities.store.errors import StoreUnavailable


@pytest.mark.parametrize("scenario", SCENARIOS, ids=str)
def test_no_single_fault_breaks_the_write_protocol(scenario):
    result = explore(scenario, faults=1)
    assert result.violation is None, "\n".join(result.story)
    assert result.states > 500


@pytest.mark.parametrize("scenario", SHARED_SCENARIOS, ids=str)
def test_no_order_of_two_runs_and_a_termination_breaks_a_once_key_or_a_lock(scenario):
    result = explore(scenario, faults=0)
    assert result.violation is None, "\n".join(result.story)
    assert result.states > 200


@pytest.mark.parametrize("name", BUGS)
def test_the_search_finds_a_planted_bug(name):
    violation = "was not made" if name == "recording before the effect" else "made twice"
    violation = "outside its lock" if BUGS[name].scenario.locked else violation
    assert violation in explore_with_bug(name).violation


def test_the_search_finds_a_run_that_can_never_end():
    with patch.object(WriteSettler, "settle", side_effect=StoreUnavailable("for ever")):
        assert explore(SCENARIOS[0], faults=1).violation == "the run can never end"
