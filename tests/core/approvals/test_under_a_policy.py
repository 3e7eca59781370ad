"""What a call needs under a policy, and which approvals then let it through."""

import pytest

from jalon.core.approvals.authorize import authorize
from jalon.core.approvals.decisions import Reject
from jalon.core.approvals.needs import Terms, needs
from jalon.core.approvals.plan_gate import may_waive, plan_gate_due
from jalon.core.base.tools import PinnedTool
from jalon.core.plans.compiled import Uses
from jalon.core.policy.origins import BY_MODEL, CHOICE, Untrusted
from jalon.core.policy.rulings import Approvers, Ruling
from jalon.core.runs import events as e
from jalon.core.runs.state import RunState
from tests.support.events import approval, call, confirmation, gate, node, revision, setback, started

GATED, FREE = "assisted", "bounded_autonomous"
ALLOW, ASK, DENY = (Ruling(decision=each, rule="rule 1") for each in ("allow", "ask", "deny"))
TO = {"to": ("a note",)}

ALLOWED = "allow", "rule 1 allows it", "rule"
ASKED = "ask", "rule 1 asks a person about it", "rule"
DENIED = "deny", "rule 1 denies it", "rule"
UNGATED = "allow", "the tier bounded_autonomous has no gate", "tier"
STEERED = 'untrusted data chose "to" (a note)', "origin"


@pytest.mark.parametrize(
    ("tier", "untrusted", "traits", "ruling", "steering", "expected"),
    [
        (GATED, None, {}, None, {}, ("ask", "at the tier assisted, a person approves writes", "tier")),
        (GATED, None, {"read_only": True}, None, {}, ("allow", "it writes nothing", "tier")),
        (FREE, None, {}, None, {}, UNGATED),
        (FREE, "ask", {"ruled": True}, Ruling(), {}, UNGATED),
        (FREE, None, {"ruled": True}, None, {}, ("ask", "the rules need its arguments", "rule")),
        (GATED, None, {}, ALLOW, {}, ALLOWED),
        (FREE, None, {}, ASK, {}, ASKED),
        (GATED, None, {"read_only": True}, ASK, {}, ASKED),
        (GATED, None, {"confirm": True}, ALLOW, {}, ("ask", "its tool asks for every call to be confirmed", "tool")),
        (GATED, None, {"confirm": True}, DENY, {}, DENIED),
        (GATED, "ask", {}, ALLOW, TO, ("ask", *STEERED)),
        (GATED, "ask", {}, DENY, TO, DENIED),
        (GATED, "deny", {"confirm": True}, ASK, TO, ("deny", *STEERED)),
        (GATED, None, {}, ALLOW, TO, ALLOWED),
        (
            FREE,
            "ask",
            {},
            None,
            {CHOICE: ("a note",), BY_MODEL: ("a note", "an error")},
            ("ask", "untrusted data chose the call and its arguments (a note, an error)", "origin"),
        ),
    ],
)
def test_what_a_call_needs(tier, untrusted, traits, ruling, steering, expected):
    tool = PinnedTool(name="t", digest="", **traits)
    assert needs(Terms(tier=tier, untrusted=untrusted), tool, ruling, steering) == expected


PAY = node("pay", "pay")
THEIRS = node("pay", "pay", uses=Uses(args={"amount": (("input", "ticket"),)}))
FINANCE = (Approvers(among=("finance",)),)
FIVE, SMALL, LARGE, BARRED = call(PAY), *(call(PAY, ruling=each) for each in (ALLOW, ASK, DENY))
FOR_FINANCE = call(PAY, ruling=ASK.model_copy(update={"approvers": FINANCE}))
WAIVED = revision(PAY), e.GateWaived()

AS_SHOWN = "allow", "a person approved it with these arguments", "person"
CONFIRMED = "allow", "a person confirmed it", "person"
UNTRUSTED = "ask", 'untrusted data chose "amount" (the input ticket)', "origin"

CASES = {
    "a model step needs nobody": ([revision(node("pay", None))], FIVE, ("allow", "it writes nothing", "tier")),
    "a rule allows a call once the gate is waived": (WAIVED, SMALL, ALLOWED),
    "and not before": ([revision(PAY)], SMALL, ("ask", "its plan has not been approved", "person")),
    "a waived gate approves nothing": (WAIVED, FIVE, ("ask", "no approval covers it", "person")),
    "a denial outranks a plan's approval": ([revision(PAY), *approval(FIVE)], BARRED, DENIED),
    "and a confirmation": ([revision(PAY), *confirmation(FIVE)], BARRED, DENIED),
    "a rule that asks is not content with the plan": ([revision(PAY), *approval()], LARGE, ASKED),
    "unless its gate showed the call": ([revision(PAY), *approval(FIVE)], LARGE, AS_SHOWN),
    "to those whom the rule names": ([revision(PAY), *approval(FIVE)], FOR_FINANCE, ASKED),
    "as this one did": ([revision(PAY), *approval(FIVE, approvers=FINANCE)], FOR_FINANCE, AS_SHOWN),
    "more approvers do no harm": ([revision(PAY), *approval(FIVE, approvers=FINANCE)], LARGE, AS_SHOWN),
    "a rule does not waive an origin": ([revision(THEIRS), e.GateWaived()], SMALL, UNTRUSTED),
    "nor does a gate that did not show the value": ([revision(THEIRS), *approval(needs_person=True)], FIVE, UNTRUSTED),
    "nor one that --yes could answer": ([revision(THEIRS), *approval(FIVE)], FIVE, UNTRUSTED),
    "a person who saw it does": ([revision(THEIRS), *approval(FIVE, needs_person=True)], FIVE, AS_SHOWN),
    "at either gate": ([revision(THEIRS), *confirmation(FIVE, needs_person=True)], FIVE, CONFIRMED),
}


def under_a_policy(*events):
    begun = started(policy=True, untrusted="ask").model_copy(update={"untrusted": Untrusted(inputs=("ticket",))})
    return RunState("r", [begun, *events])


@pytest.mark.parametrize(("events", "prepared", "expected"), CASES.values(), ids=CASES)
def test_whether_a_call_may_be_made(events, prepared, expected):
    assert authorize(under_a_policy(*events), prepared) == expected


REJECTED = e.GateOpened(gate=gate("confirm", FIVE)), e.Decided(decision=Reject(gate="g"))


@pytest.mark.parametrize(
    ("events", "may"),
    [
        ([], True),
        (approval(FIVE), True),
        (confirmation(FIVE), True),
        (approval(FIVE, skip=["pay"]), False),
        (confirmation(FIVE, skip=["pay"]), False),
        (REJECTED, False),
        ([setback(unapproved=True)], False),
    ],
)
def test_no_gate_is_waived_once_a_person_has_objected(events, may):
    assert may_waive(under_a_policy(revision(PAY), *events, setback(), revision(PAY))) is may


def test_a_waiver_needs_a_policy_and_ends_with_its_revision():
    assert not may_waive(RunState("r", [started(), revision(PAY)]))
    assert not plan_gate_due(under_a_policy(*WAIVED))
    assert plan_gate_due(under_a_policy(*WAIVED, setback(), revision(PAY)))
