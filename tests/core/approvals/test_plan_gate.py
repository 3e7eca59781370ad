"""When a plan is shown to a person, and what its gate says."""

import pytest

from jalon.core.approvals.plan_gate import (
    MAX_FORESEEN,
    at_plan_gate,
    fitting,
    foreseeable_writes,
    plan_gate_due,
    why_gated,
    without_undo,
)
from jalon.core.base.limits import MAX_PAYLOAD_BYTES
from jalon.core.runs.calls import PreparedCall
from tests.support.events import approval, call, finished, node, ready, revision, setback, state_of, turn

READ, PAY, OTHER = node("look", "get"), node("pay", "pay"), node("other", "pay")
APPROVED = revision(PAY), *approval()
UNAPPROVED = setback("guidance", unapproved=True)
LATE = {"gate": "first_write"}

CASES = {
    "no plan": ({}, [], "no"),
    "a plan that writes": ({}, [revision(PAY)], "now"),
    "at a tier with no gate": ({"tier": "bounded_autonomous"}, [revision(PAY)], "no"),
    "once approved": ({}, APPROVED, "no"),
    "a turn": ({}, [turn(PAY)], "no"),
    "a first plan that only reads": ({}, [revision(READ)], "now"),
    "an empty one": ({}, [revision()], "no"),
    "a stage that only looks": ({}, [revision(READ, continues=True)], "no"),
    "a stage that writes": ({}, [revision(PAY, continues=True)], "now"),
    "a later plan that only reads": ({}, [*APPROVED, setback(), revision(READ)], "no"),
    "unless the last never passed its gate": ({}, [revision(PAY), UNAPPROVED, revision(READ)], "now"),
    "a later plan with the same write": ({}, [*APPROVED, setback(), revision(READ, PAY)], "no"),
    "with a new one": ({}, [*APPROVED, setback(), revision(PAY, OTHER)], "now"),
    "with the same, after one that never passed": ({}, [*APPROVED, UNAPPROVED, revision(PAY)], "now"),
    "an approval settles that debt": ({}, [revision(PAY), UNAPPROVED, *APPROVED, setback(), revision(PAY)], "no"),
    "first_write lets reads run": (LATE, [revision(READ)], "no"),
    "and waits for a write": (LATE, [revision(READ, PAY)], "later"),
    "to have a call": (LATE, [revision(PAY, OTHER), ready(call(PAY))], "now"),
}


@pytest.mark.parametrize(("setup", "events", "when"), CASES.values(), ids=CASES)
def test_when_a_plan_gate_opens(setup, events, when):
    state = state_of(*events, **setup)
    assert (plan_gate_due(state), at_plan_gate(state)) == (when != "no", when == "now")


FED = node("pay", "pay", sources=("look", "input"))
FORESEEN = {
    "a write with no references": ({}, [revision(READ, PAY)], True),
    "one whose source has yet to run": ({}, [revision(READ, FED)], False),
    "one whose source has run": ({}, [revision(READ, FED), finished(READ)], True),
    "one that a model fills in": ({}, [revision(node("pay", "pay", extracted=True))], False),
    "once it has": ({}, [revision(node("pay", "pay", extracted=True)), ready(call(PAY))], True),
    "a list": ({}, [revision(node("pay", "pay", each=True))], False),
    "a list at first_write": (LATE, [revision(node("pay", "pay", each=True))], True),
}


@pytest.mark.parametrize(("setup", "events", "whole"), FORESEEN.values(), ids=FORESEEN)
def test_which_writes_a_gate_shows_whole(setup, events, whole):
    assert [each.id for each in foreseeable_writes(state_of(*events, **setup))] == ["pay"] * whole


def test_a_gate_prepares_only_so_many_writes():
    writes = [node(f"w{number}", "pay") for number in range(MAX_FORESEEN + 1)]
    assert foreseeable_writes(state_of(revision(*writes))) == writes[:-1]


@pytest.mark.parametrize(("over", "count"), [(0, 2), (1, 1)])
def test_a_gate_carries_calls_up_to_the_last_byte_of_a_payload(over, count):
    small = PreparedCall(step="a", preview="x")
    large = PreparedCall(step="a", preview="x" * (MAX_PAYLOAD_BYTES - 2 * len(small.wire()) + 1 + over))
    assert len(fitting([[small], [large], [small]])) == count


def test_a_gate_names_each_tool_that_cannot_be_undone_once():
    nodes = READ, PAY, node("a", "wire"), node("b", "wire"), node("say", None)
    assert without_undo(state_of(), nodes) == ("wire",)


MANY = [node(f"w{number}", "pay") for number in range(21)]


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([], None),
        ([setback(detail="It failed."), revision(PAY)], "It failed."),
        ([revision(PAY, OTHER)], "These writes are new or changed: other."),
        (
            [setback(detail="First."), revision(PAY), setback(), setback(detail="Last."), revision(*MANY)],
            f"Last.\nThese writes are new or changed: {', '.join(each.id for each in MANY[:20])}.",
        ),
    ],
    ids=["first", "set back", "edited", "both"],
)
def test_a_later_gate_says_why_it_opened(events, reason):
    assert why_gated(state_of(*APPROVED, *events)) == reason
