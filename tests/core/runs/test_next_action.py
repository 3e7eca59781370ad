"""What a run does next, from its events alone."""

import pytest

from jalon.core.approvals.decisions import Pause, Resume
from jalon.core.runs import events as e
from jalon.core.runs.next_action import Revise, next_action
from jalon.core.runs.verdicts import Correction, Verdict
from tests.support.events import DIRECT, NOTHING, child, failed, finished, node, revision, state_of, turn

READ, PAY = node("look", "get"), node("pay", "pay")
RESULT = e.Concluded(result=NOTHING)
FAULT = Verdict(status="failed", corrections=(Correction(kind="tone", description="curt"),))
GUIDED = [e.Decided(decision=Pause()), e.Decided(decision=Resume(guidance="less"))]
FREE, GATED = "bounded_autonomous", "assisted"

CASES = {
    "a request is planned": (GATED, [], "plan"),
    "or taken turn by turn": (GATED, [DIRECT], "take_turn"),
    "a plan waits at its gate": (GATED, [revision(PAY)], "plan_gate"),
    "an approved one runs": (GATED, [revision(PAY), e.Approved(gate="g")], "run_steps"),
    "an ungated one runs at once": (FREE, [revision(PAY)], "run_steps"),
    "guidance comes before all else": (FREE, [revision(READ), failed(READ), *GUIDED], Revise("guidance", "less")),
    "a failure comes before the other steps": (
        FREE,
        [revision(READ, PAY), failed(READ)],
        Revise("failed_step", 'step "look" failed: no'),
    ),
    "a setback is answered by a plan": (FREE, [revision(READ), e.SetBack(cause="stage", detail="")], "plan"),
    "a finished stage asks for the next": (
        FREE,
        [revision(READ, continues=True), finished(READ)],
        Revise("stage", "The previous stage has run."),
    ),
    "a turn's calls are followed by a turn": (FREE, [DIRECT, turn(READ), finished(READ)], "take_turn"),
    "children are waited for": (FREE, [DIRECT, turn(), RESULT, child("r/1")], "wait_for_children"),
    "their news is heard": (FREE, [DIRECT, turn(), RESULT, e.Told(text="done", due=True)], "take_turn"),
    "a broadcast need not be": (FREE, [DIRECT, turn(), RESULT, e.Told(text="hello")], "verify"),
    "finished steps give a result": (FREE, [revision(READ), finished(READ)], "conclude"),
    "which the critic judges": (FREE, [revision(READ), finished(READ), RESULT], "verify"),
    "unless the tier has none": (GATED, [revision(), RESULT], "complete"),
    "a pass ends the run": (FREE, [revision(), RESULT, e.Judged(verdict=Verdict(status="passed"))], "complete"),
    "a fault is sent back": (
        FREE,
        [revision(), RESULT, e.Judged(verdict=FAULT)],
        Revise("failed_verdict", "The critic found fault with the result:\n- tone: curt"),
    ),
}


@pytest.mark.parametrize(("tier", "events", "action"), CASES.values(), ids=CASES)
def test_next_action(tier, events, action):
    assert next_action(state_of(*events, tier=tier)) == action


def test_news_that_comes_after_the_last_allowed_turn_is_left_unheard():
    events = DIRECT, turn(), RESULT, e.Told(text="done", due=True)
    assert next_action(state_of(*events, tier=FREE, max_iterations=1)) == "verify"
