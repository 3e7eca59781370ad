"""A gate's id and reply, and gates and decisions at the largest sizes that they may have."""

import json
from datetime import UTC, datetime

import pytest

from jalon.core.approvals.decisions import Approve, Edit, Reject, read_decision
from jalon.core.approvals.gates import Gate
from jalon.core.approvals.plan_gate import fitting
from jalon.core.approvals.votes import Voting
from jalon.core.base.limits import KB, MAX_ITEMS, MAX_PAYLOAD_BYTES
from jalon.core.base.values import Value
from jalon.core.runs.calls import PreparedCall
from tests.support.events import NOTHING, call, gate, node


def items(step, count, preview=None):
    return [PreparedCall(step=step, item=item, preview=preview) for item in range(count)]


def test_calls_are_skipped_by_position_id_or_step():
    gate = Gate(kind="plan", run="r", place="", calls=(*items("a", MAX_ITEMS), *items("b", 2)))
    approval = Approve(gate="", skip=(0, *(f"a[{item}]" for item in range(2, MAX_ITEMS)), "b"))
    assert gate.refusal(approval, datetime.now(UTC)) is None
    assert {call.id for call in gate.calls} - gate.skipped_by(approval) == {"a[1]"}
    for skip in -1, len(gate.calls), "c":
        assert "cannot skip" in gate.refusal(Approve(gate="", skip=(skip,)), datetime.now(UTC))


def test_a_gate_shows_only_the_steps_whose_calls_fit_in_a_payload():
    first, second = (items(step, 2_000, "x" * 500) for step in "ab")
    assert fitting([first, second]) == first


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        ("x" * MAX_PAYLOAD_BYTES, f"over {MAX_PAYLOAD_BYTES // KB:,} KB"),
        (json.loads('{"a":' * 198 + "1}" + "}" * 197), "nested"),
    ],
    ids=["large", "deep"],
)
def test_an_edit_that_could_not_be_passed_to_a_child_is_refused(plan, reason):
    receipt = read_decision("edit", [json.dumps({"gate": "g", "plan": plan, "id": "mine"}).encode()])
    assert (receipt.status, receipt.id) == ("refused", "mine") and reason in receipt.reason


def test_a_gates_id_covers_its_place_and_the_data_shown_and_no_wording():
    pay = node("pay", "pay")
    calls = call(pay), call(pay, 6), call(pay, item=0), call(node("pay", "wire")), PreparedCall(step="pay")
    others = [{"run": "r/1"}, {"place": "there"}, *({"calls": (each,)} for each in calls)]
    others += [{name: value} for name in ("layout", "inputs", "text", "planned") for value in (NOTHING, Value.of(1))]
    others += [{"layout": NOTHING, "planned": NOTHING}]
    ids = [gate().numbered(0).id, gate().numbered(1).id, *(gate(**other).numbered(0).id for other in others)]
    assert len(set(ids)) == len(ids) and {len(each) for each in ids} == {10}
    assert gate(reason="in other words").numbered(0).id == ids[0]


@pytest.mark.parametrize(
    ("kind", "signal", "more"),
    [
        ("plan", "approve", {}),
        ("question", "answer", {"text": "YOUR ANSWER"}),
        ("unknown_write", "resolve", {"outcome": "done OR not-done"}),
    ],
)
def test_a_gate_names_the_signal_that_lets_its_run_go_on(kind, signal, more):
    assert gate(kind).reply == (signal, {"gate": "g", **more})


def test_a_salted_id_is_long_and_covers_both_the_salt_and_the_gate():
    ids = [gate(place=place).numbered(0, salt).id for place in ("here", "there") for salt in ("one", "two")]
    assert len(set(ids)) == 4 and {len(each) for each in ids} == {20}


def test_what_an_earlier_voter_skipped_stays_out():
    shown = gate("plan", *items("a", 3), voting=Voting(skip=(0,)))
    assert shown.skipped_by(Approve(gate="g", skip=(2,))) == {"a[0]", "a[2]"}


@pytest.mark.parametrize(
    ("shown", "decision", "reason"),
    [
        (gate("confirm"), Edit(gate="g", set={"pay.amount": 1}), None),
        (gate("confirm"), Edit(gate="g", plan={}), "of the kind confirm"),
        (gate("question"), Edit(gate="g", set={"pay.amount": 1}), "of the kind question"),
        (gate(needs_person=True), Approve(gate="g", automatic=True), "a person must read"),
        (gate(needs_person=True), Approve(gate="g"), None),
        (gate(needs_person=True), Reject(gate="g", automatic=True), None),
        (gate(), Approve(gate="g", automatic=True), None),
    ],
)
def test_which_edits_and_automatic_decisions_a_gate_takes(shown, decision, reason):
    refusal = shown.refusal(decision, datetime.now(UTC))
    assert reason in refusal if reason else refusal is None
