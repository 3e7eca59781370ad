"""When an equal write joins a call, and what the caller is told."""

import pytest

from jalon.core.outside.calls import is_unsettled, write_key
from jalon.core.outside.results import call_result, plan_result
from jalon.core.reports.report import Report
from jalon.core.runs import events as e
from jalon.core.runs.calls import Outcome
from tests.support.events import failed, finished, node, revision, state_of

PAY = node("call", "pay")
BEGUN = e.StepStarted(step="call", tool="pay")
UNKNOWN = e.StepFinished(step="call", tool="pay", outcome=Outcome(status="unknown", called=True))
ENDED = e.Ended(status="cancelled")


@pytest.mark.parametrize(
    ("events", "running", "unsettled"),
    [
        pytest.param([], True, True, id="waiting"),
        pytest.param([BEGUN], True, True, id="in flight"),
        pytest.param([BEGUN, UNKNOWN, ENDED], False, True, id="ended, and nobody knows"),
        pytest.param([BEGUN], False, True, id="terminated in flight"),
        pytest.param([], False, False, id="terminated at its gate"),
        pytest.param([BEGUN, finished(PAY), ENDED], True, False, id="made, and about to close"),
        pytest.param([BEGUN, failed(PAY), ENDED], False, False, id="failed"),
        pytest.param([ENDED], False, False, id="cancelled at its gate"),
    ],
)
def test_a_write_is_unsettled_while_it_may_be_made_or_may_have_been(events, running, unsettled):
    assert is_unsettled(state_of(revision(PAY), *events), running=running) == unsettled


def test_writes_are_equal_only_within_a_thread_an_agent_and_a_context():
    first = ("thread", "agent", {"user": "ann"}, "pay ann")
    others = [(*first[:n], other, *first[n + 1 :]) for n, other in enumerate(("t", "a", {"user": "bob"}, "pay bob"))]
    assert len({write_key(*each) for each in (first, first, *others)}) == 5


def report(status, step=None, **fields):
    steps = {"call": {"writes": True} | step} if step else {}
    return Report.model_validate({"id": "r", "status": status, "steps": steps, **fields})


def gates(kind):
    return [{"id": "g", "kind": kind}]


@pytest.mark.parametrize(
    ("given", "status", "words"),
    [
        (report("completed", {"status": "completed", "output": {"a": 1}}), "completed", '{"a":1}'),
        (report("cancelled", {"status": "completed", "output": "paid"}), "completed", "paid"),
        (report("waiting", {"status": "pending"}, gates=gates("confirm")), "waiting", "waits for a person (run r)"),
        (report("waiting", {"status": "running"}, gates=gates("unknown_write")), "waiting", "whether this happened"),
        (report("running", {"status": "running"}), "running", "still under way"),
        (report("failed", {"status": "failed", "error": "denied: no", "refused_by": "policy"}), "denied", "denied: no"),
        (report("failed", {"status": "failed", "error": "rejected", "refused_by": "person"}), "rejected", "Not done"),
        (report("failed", {"status": "failed", "error": "denied: by the bank"}), "failed", "Failed: denied: by"),
        (report("completed", {"status": "skipped", "error": "left out"}), "rejected", "left out"),
        (report("cancelled", {"status": "unknown", "error": "it timed out"}), "unknown", "Do not repeat it"),
        (report("failed", {"status": "running"}, reason="terminated"), "unknown", "terminated"),
        (report("failed", {"status": "running", "writes": False}, reason="terminated"), "failed", "terminated"),
        (report("expired", {"status": "pending"}, reason="nobody answered"), "failed", "nobody answered"),
        (report("failed", reason="unknown agent"), "failed", "unknown agent"),
    ],
)
def test_a_caller_is_told_what_became_of_the_call_itself(given, status, words):
    result = call_result(given)
    assert (result.status, words in result.text) == (status, True)


@pytest.mark.parametrize(
    ("given", "status", "output"),
    [
        (report("waiting", {"status": "pending"}, gates=gates("plan")), "waiting", None),
        (report("completed", {"status": "completed"}, result=5), "completed", {"result": 5}),
        (report("rejected", {"status": "pending"}), "rejected", {}),
        (report("failed", {"status": "completed"}), "failed", {}),
        (report("cancelled", {"status": "unknown"}), "unknown", {}),
    ],
)
def test_a_plan_that_has_ended_says_what_became_of_each_step(given, status, output):
    result, steps = plan_result(given), {"steps": {"call": {"status": given.steps["call"].status}}}
    assert (result.status, result.output) == (status, None if output is None else output | steps)
