"""Who may decide at a gate, and when enough of them have."""

import pytest

from jalon.core.approvals.decisions import AnswerDecision, Approve, Cancel, Edit, Pause, Reject, Resolve, Resume
from jalon.core.approvals.votes import Electorate, Signatory, Standing, Vote, Voting, needs_signature
from jalon.core.policy.rulings import Approvers

PEOPLE = {"ann": ("finance",), "bob": ("finance",), "cy": ("finance", "leads"), "lea": ("leads",), "sam": ()}
FINANCE, LEADS = Approvers(among=("finance",), quorum=2), Approvers(among=("leads",))
OTHERS = Approvers(among=("finance",), not_requester=True)
APPROVE, REJECT, EDIT = Approve(gate="g"), Reject(gate="g"), Edit(gate="g", set={"pay.amount": 1})


def who(name, *roles):
    return Signatory(name=name, roles=roles or (name, *PEOPLE[name]), approver=name, key="")


def voting(*asked, requester="sam", proved=True, editors=(), vouching=False, votes=()):
    made = Voting.on(asked, Electorate(people=PEOPLE, vouching=vouching), requester, proved=proved, editors=editors)
    for name in votes:
        assert made.refusal(APPROVE, who(name)) is None
        made = made.with_vote(Vote(decision=APPROVE, signatory=who(name)))
    return made


@pytest.mark.parametrize(
    ("at", "wanted", "may"),
    [
        (voting(), "1 of the approvers", "ann bob cy lea sam"),
        (voting(votes=["sam"]), "", ""),
        (voting(FINANCE), "2 of finance", "ann bob cy"),
        (voting(FINANCE, votes=["ann"]), "1 more of finance", "bob cy"),
        (voting(FINANCE, votes=["ann"], vouching=True), "1 more of finance", "bob cy finance"),
        (voting(FINANCE, votes=["ann", "bob"]), "", ""),
        (voting(FINANCE, LEADS, votes=["ann", "bob"]), "1 more of leads", "cy lea"),
        (voting(FINANCE, LEADS, votes=["lea"]), "2 more of finance", "ann bob cy"),
        (voting(FINANCE, LEADS, votes=["ann", "cy"]), "", ""),
        (voting(Approvers(among=("sam", "leads")), vouching=True), "1 of sam or leads", "cy lea sam leads"),
        (voting(OTHERS, requester="ann"), "1 of finance (not ann)", "bob cy"),
        (voting(OTHERS, requester="Ann ", proved=False), "2 of finance (not Ann )", "bob cy"),
        (voting(OTHERS, requester=None, proved=False, votes=["ann"]), "1 more of finance", "bob cy"),
        (voting(OTHERS, editors=["bob"]), "1 of finance (not sam or bob)", "ann cy"),
        (voting(OTHERS.model_copy(update={"quorum": 2}), editors=["bob"]), "2 of finance (not sam)", "ann bob cy"),
        (voting(LEADS, requester="lea", proved=False, editors=["lea"]), "1 of leads", "cy lea"),
    ],
)
def test_what_a_gate_still_needs_and_from_whom(at, wanted, may):
    assert (at.wanted, " ".join(at.may_approve), bool(at.unmet)) == (wanted, may, bool(wanted))


@pytest.mark.parametrize(
    ("at", "decision", "by", "reason"),
    [
        (voting(FINANCE), APPROVE, who("lea"), "lea may not decide this: it is for finance"),
        (voting(FINANCE), EDIT, who("lea"), "may not decide"),
        (voting(FINANCE), REJECT, who("lea"), "may not decide"),
        (voting(FINANCE), EDIT, who("sam"), "may not decide"),
        (voting(FINANCE), REJECT, who("sam"), None),
        (voting(FINANCE, proved=False), REJECT, who("sam"), "may not decide"),
        (voting(FINANCE, votes=["ann"]), APPROVE, who("ann"), "counted already"),
        (voting(FINANCE, votes=["ann"]), APPROVE, who(" ＡNN", "finance"), "counted already"),
        (voting(FINANCE, votes=["ann"]), REJECT, who("ann"), None),
        (voting(OTHERS, requester="ann"), APPROVE, who("ANN", "finance"), "somebody else must approve"),
        (voting(OTHERS, requester="ann"), EDIT, who("ann"), None),
        (voting(OTHERS, LEADS, requester="cy"), APPROVE, who("cy"), None),
        (voting(), AnswerDecision(gate="g", text="yes"), who("sam"), None),
    ],
)
def test_who_is_refused(at, decision, by, reason):
    refusal = at.refusal(decision, by)
    assert reason in refusal if reason else refusal is None


def test_a_requester_counts_only_toward_the_demands_that_admit_them():
    assert voting(OTHERS, LEADS, requester="cy", votes=["cy"]).wanted == "1 more of finance (not cy)"


def test_words_on_an_unknown_write_add_up_only_if_they_agree_and_can_be_changed():
    def says(at, name, outcome):
        decision = Resolve(gate="g", outcome=outcome)
        assert at.refusal(decision, who(name)) is None
        return at.with_vote(Vote(decision=decision, signatory=who(name)))

    split = says(says(voting(FINANCE), "ann", "done"), "bob", "not-done")
    assert (split.wanted, split.may_approve) == ("1 more of finance", ("ann", "cy"))
    assert not says(split, "ann", "not-done").unmet


@pytest.mark.parametrize(
    ("today", "lapsed"),
    [(who("ann"), ()), (None, ("ann",)), (who("ann", "ann"), ("ann",)), (who("bob", "ann", "finance"), ("ann",))],
)
def test_a_vote_lapses_with_its_key_or_a_group_and_its_skips_stay(today, lapsed):
    at = voting(FINANCE).with_vote(Vote(decision=Approve(gate="g", skip=(1,)), signatory=who("ann")))
    assert at.lapsed([today]) == lapsed
    assert (len(at.without(lapsed).votes), at.without(lapsed).skip) == (1 - len(lapsed), (1,))


def test_only_stopping_needs_no_signature():
    decisions = [
        APPROVE,
        REJECT,
        EDIT,
        Resolve(gate="g", outcome="done"),
        Resume(),
        Cancel(undo=True),
        Cancel(),
        Pause(),
    ]
    assert [each for each in decisions if not needs_signature(each)] == [Cancel(), Pause()]


@pytest.mark.parametrize(("proved", "may_reject"), [(True, True), (False, False)])
def test_a_requester_from_outside_the_group_may_reject_only_a_request_that_they_signed(proved, may_reject):
    assert (voting(FINANCE, requester="sam", proved=proved).refusal(REJECT, who("sam")) is None) == may_reject


@pytest.mark.parametrize(
    ("asked", "proved", "raised"), [(OTHERS, False, True), (OTHERS, True, False), (FINANCE, False, False)]
)
def test_a_quorum_is_raised_only_for_want_of_the_requesters_signature(asked, proved, raised):
    assert voting(asked, proved=proved).raised == raised


@pytest.mark.parametrize(
    ("standing", "name", "groups", "waits"),
    [
        (Standing(), "anybody", (), True),
        (voting(FINANCE, votes=["ann"]).standing, "bob", (), True),
        (voting(FINANCE, votes=["ann"]).standing, "Ann", ("finance",), False),
        (voting(FINANCE, votes=["ann"]).standing, "sam", (), False),
        (voting(FINANCE, votes=["ann"]).standing, "vouched for", ("finance",), True),
        (voting(OTHERS, requester="ann").standing, "ann", ("finance",), False),
    ],
)
def test_whose_inbox_lists_a_gate(standing, name, groups, waits):
    assert standing.waits_on(name, groups) == waits
