"""What a run's state makes of a signed decision."""

import pytest

from jalon.core.approvals.decisions import Pause, receipt_for
from jalon.core.approvals.refusals import counted, voting_at
from jalon.core.approvals.votes import Demand, Electorate, Voting
from jalon.core.runs import events as e
from jalon.core.runs.state import RunState
from tests.core.approvals.test_votes import APPROVE, FINANCE, OTHERS, PEOPLE, REJECT, voting, who
from tests.support.events import gate, started, state_of

ELECTORATE = Electorate(people=PEOPLE)
ANN, BOB, SAM = who("ann"), who("bob"), who("sam")


@pytest.mark.parametrize(
    ("requester", "quorum", "excluded"),
    [(e.Requester(name="ann", proved=True), 1, ("ann", "bob")), (e.Requester(name="ann"), 2, ("ann",)), (None, 2, ())],
)
def test_a_gate_takes_its_demands_from_its_rules_the_requester_and_the_editors(requester, quorum, excluded):
    state = RunState("r", [started(approvers=ELECTORATE).model_copy(update={"requester": requester})])
    state.approvals.editors.add("bob")
    at = voting_at(state, gate(approvers=(OTHERS,)))
    assert (at.electorate, at.demands) == (ELECTORATE, (Demand(among=("finance",), quorum=quorum, excluded=excluded),))


def test_a_run_with_no_approvers_has_no_voting():
    assert voting_at(state_of(), gate()) is None


def by(decision, signatory):
    return {"decision": decision.model_copy(update={"by": signatory.name}), "signatory": signatory}


def refused(decision, signatory, reason):
    receipt = receipt_for(by(decision, signatory)["decision"], reason)
    return e.Refused(receipt=receipt.model_copy(update={"signed": True}))


ONE_VOTE = voting(FINANCE, votes=["ann"])
CASES = {
    "a decision for no gate": (ONE_VOTE, Pause(), SAM, [], e.Decided(**by(Pause(), SAM))),
    "a gate with no voting": (None, APPROVE, SAM, [], e.Decided(**by(APPROVE, SAM))),
    "the first of two": (voting(FINANCE), APPROVE, ANN, [], e.Voted(**by(APPROVE, ANN))),
    "the second of two": (ONE_VOTE, APPROVE, BOB, [ANN], e.Decided(**by(APPROVE, BOB))),
    "the first has lost her key": (ONE_VOTE, APPROVE, BOB, [None], e.Voted(**by(APPROVE, BOB), lapsed=("ann",))),
    "one rejection": (ONE_VOTE, REJECT, BOB, [None], e.Decided(**by(REJECT, BOB), lapsed=("ann",))),
    "twice": (
        ONE_VOTE,
        APPROVE,
        ANN,
        [ANN],
        refused(APPROVE, ANN, "ann has been counted already: it needs 1 more of finance"),
    ),
    "an outsider": (ONE_VOTE, APPROVE, SAM, [ANN], refused(APPROVE, SAM, "sam may not decide this: it is for finance")),
    "any one approver": (Voting(), APPROVE, SAM, [], e.Decided(**by(APPROVE, SAM))),
}


@pytest.mark.parametrize(("at", "decision", "signatory", "voters", "event"), CASES.values(), ids=CASES)
def test_a_signed_decision_is_a_vote_a_verdict_or_refused(at, decision, signatory, voters, event):
    claimed = decision.model_copy(update={"by": "somebody else"})
    assert counted(state_of(e.GateOpened(gate=gate(voting=at))), claimed, signatory, voters) == event
