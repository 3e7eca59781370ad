"""Which decisions a run takes, and what it says of the others."""

from datetime import UTC, datetime, timedelta

import pytest

from jalon.core.approvals.decisions import AnswerDecision, Approve, Cancel, Edit, Pause, Reject, Resolve, Resume
from jalon.core.approvals.refusals import after_edit, at_deadline, refusal
from jalon.core.runs import events as e
from tests.support.events import NOTHING, call, gate, node, revision, state_of

NOW, SECOND = datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC), timedelta(seconds=1)
PAY, EACH = node("pay", "pay"), node("each", "pay")
YES, EDIT = Approve(gate="g"), Edit(gate="g", plan="steps: []", by="ann")
PAUSED, ENDING = e.Decided(decision=Pause(id="first")), e.Decided(decision=Cancel())
EXPIRED = "gate g expired at 2030-01-02 03:04:04 UTC"
CANCELLED = "the run is already ending as cancelled"
CANNOT_SKIP = "cannot skip 'x': name a call by its id or its position from 0 (this gate shows {})"


def opened(*shown, **more):
    return e.GateOpened(gate=gate(*shown, **more))


CASES = {
    "an approval of an open gate": ([opened()], YES, None),
    "a repeat": ([PAUSED], Resume(id="first"), 'a decision with the id "first" has been received already'),
    "another id": ([PAUSED], Resume(id="second"), None),
    "two with no id": ([e.Decided(decision=Pause())], Resume(), None),
    "a cancel": ([], Cancel(), None),
    "an approval after it": ([opened(), ENDING], YES, CANCELLED),
    "a second cancel": ([ENDING], Cancel(), CANCELLED),
    "one that adds undo": ([ENDING], Cancel(undo=True), None),
    "and adds it again": ([e.Decided(decision=Cancel(undo=True))], Cancel(undo=True), CANCELLED),
    "a pause": ([], Pause(), None),
    "a second pause": ([PAUSED], Pause(), "the run is already paused"),
    "a resume with no pause": ([], Resume(), "the run is not paused: send pause first"),
    "guidance with no model": (
        [PAUSED],
        Resume(guidance="less"),
        "guidance needs a model, and this run has none: resume without it, or cancel",
    ),
    "blank guidance": ([PAUSED], Resume(guidance=" "), None),
    "too early": ([], YES, 'there is no gate "g"; no gate is open'),
    "another gate": (
        [opened(id=str(number)) for number in range(21)],
        YES,
        f'there is no gate "g"; open now: {", ".join(f"{number} (plan)" for number in range(20))}',
    ),
    "no gate": ([opened()], Approve(gate=""), "it names no gate; open now: g (plan)"),
    "a second answer": (
        [opened(), e.Decided(decision=Reject(gate="g"))],
        YES,
        "gate g was already answered with reject; no gate is open",
    ),
    "an edit of a call": ([opened("confirm")], EDIT, "gate g is of the kind confirm: send approve or reject"),
    "an approval of a doubt": ([opened("unknown_write")], YES, "gate g is of the kind unknown_write: send resolve"),
    "its resolution": ([opened("unknown_write")], Resolve(gate="g", outcome="done"), None),
    "an answer": ([opened("question")], AnswerDecision(gate="g", text="yes"), None),
    "at the last moment": ([opened(expires_at=NOW)], YES, None),
    "too late": ([opened(expires_at=NOW - SECOND)], YES, EXPIRED),
    "sent in time, and judged late": ([opened(expires_at=NOW - SECOND)], Approve(gate="g", at=NOW - SECOND), None),
    "sent too late": ([opened(expires_at=NOW - SECOND)], Approve(gate="g", at=NOW), EXPIRED),
    "skipping what is not shown": ([opened()], Approve(gate="g", skip=["x", "y"]), CANNOT_SKIP.format("none")),
    "among many that are": (
        [opened("confirm", *(call(EACH, item=item) for item in range(21)))],
        Approve(gate="g", skip=[0, "each", "each[1]", "x"]),
        CANNOT_SKIP.format(", ".join(f"each[{item}]" for item in range(20))),
    ),
}


@pytest.mark.parametrize(("events", "decision", "reason"), CASES.values(), ids=CASES)
def test_refusal(events, decision, reason):
    assert refusal(state_of(*events), decision, NOW) == reason


def test_guidance_is_taken_if_there_is_a_planner():
    assert refusal(state_of(PAUSED, models={"planner": "m"}), Resume(guidance="less"), NOW) is None


def test_a_valid_edit_counts_as_approved_by_its_author():
    decided, *rest = after_edit(state_of(opened(expires_at=NOW)), EDIT, revision(PAY), NOW)
    assert decided.decision == EDIT.model_copy(update={"plan": NOTHING.placeholder()})
    assert rest == [revision(PAY), e.Approved(gate="g", by="ann")]


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [(ENDING, CANCELLED), (e.GateClosed(gate="g", how="withdrawn"), "gate g was already withdrawn; no gate is open")],
    ids=["cancelled", "withdrawn"],
)
def test_an_edit_is_refused_if_the_run_went_on_while_it_was_checked(meanwhile, reason):
    (refused,) = after_edit(state_of(opened(), meanwhile), EDIT, revision(PAY), NOW)
    assert (refused.receipt.status, refused.receipt.by, refused.receipt.reason) == ("refused", "ann", reason)


@pytest.mark.parametrize(
    ("events", "all_judged", "closing"),
    [([], False, None), ([e.Decided(decision=YES)], True, []), ([], True, [e.GateClosed(gate="g", how="expired")])],
    ids=["a decision awaits its turn", "it was in time", "there was none"],
)
def test_a_gate_expires_only_once_every_decision_is_judged(events, all_judged, closing):
    assert at_deadline(state_of(opened(), *events), gate(), all_judged=all_judged) == closing
