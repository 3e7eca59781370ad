"""What a person's edit leaves binding, and what the next gate says of it."""

from datetime import UTC, datetime

import pytest

from jalon.core.approvals.authorize import CHANGED, authorize
from jalon.core.approvals.decisions import Edit
from jalon.core.approvals.plan_gate import why_gated
from jalon.core.approvals.refusals import after_edit
from jalon.core.approvals.votes import Electorate, Signatory
from jalon.core.base.values import Value
from jalon.core.runs import events as e
from tests.support.events import DIRECT, approval, call, confirmation, finished, gate, node, revision, shown, state_of

READ, PAY = node("look", "get"), node("pay", "pay", sources=("look",))
READ_AGAIN, EDITED_PAY = (each.model_copy(update={"fingerprint": f"edited {each.id}"}) for each in (READ, PAY))
PLANNED = Value.of("all that the gate showed")


def edited(*nodes):
    return revision(*nodes).model_copy(update={"origin": "edit"})


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (Edit(gate="g", by="ann", set={"pay.amount": 7, "pay.to": "bob"}), 'ann set pay.amount to 7, pay.to to "bob".'),
        (Edit(gate="g", plan={}), "A person edited the plan."),
        (None, "A person edited the plan."),
    ],
)
def test_the_gate_after_an_edit_says_who_changed_what(edit, reason):
    decided = [e.GateOpened(gate=gate()), e.Decided(decision=edit)] if edit else []
    assert why_gated(state_of(revision(READ), revision(READ), *decided, edited(READ))) == reason


@pytest.mark.parametrize(("was_read", "amount", "asks"), [(True, 5, False), (True, 5_000, True), (False, 5_000, False)])
def test_a_value_that_was_read_and_shown_must_come_back_when_an_edit_reads_it_again(was_read, amount, asks):
    values = shown(PAY).model_copy(update={"call": call(PAY).fingerprint if was_read else None})
    opened = e.GateOpened(gate=gate("plan", call(PAY), revision=1, shown=(values,), planned=PLANNED))
    decided = e.Decided(decision=Edit(gate="g", plan={}))
    approved = e.Approved(gate="g")
    state = state_of(revision(READ, PAY), finished(READ), opened, decided, edited(READ_AGAIN, EDITED_PAY), approved)
    assert (authorize(state, call(EDITED_PAY, amount)) is CHANGED) == asks
    if asks:
        assert state.approvals.seen[EDITED_PAY.fingerprint][1:] == (1, PLANNED)


@pytest.mark.parametrize("later", [(revision(PAY), *approval(revision=2)), confirmation(call(PAY))])
def test_an_objection_is_remembered_past_a_later_approval(later):
    assert state_of(revision(PAY), *approval(call(PAY), skip=("pay",)), *later).approvals.objected


ANN = Signatory(name="ann", approver="ann", key="")
SET = Edit(gate="g", set={"pay.amount": 7})
CALLS = e.CallsEdited(step="pay", calls=(call(PAY, 7),))
TOLD = e.Told(text='A person changed the arguments of your call of pay: {"pay.amount":7}')


@pytest.mark.parametrize(
    ("mode", "kind", "change", "more"),
    [([], "plan", edited(PAY), []), ([], "confirm", CALLS, []), ([DIRECT], "confirm", CALLS, [TOLD])],
)
def test_a_signed_edit_is_recorded_with_its_signatory_and_approves_nothing(mode, kind, change, more):
    state = state_of(*mode, revision(PAY), e.GateOpened(gate=gate(kind)), approvers=Electorate())
    events = after_edit(state, SET, change, datetime.now(UTC), ANN)
    assert events == [e.Decided(decision=SET, signatory=ANN), change, *more]
