"""Each check passes a journal that keeps its guarantee, and fails one that breaks it."""

import pytest

from jalon.core.approvals.decisions import Edit, Reject
from jalon.core.base.budget import DIMENSIONS, Limits, Usage
from jalon.core.crews.events import CrewFormed, TaskOutline
from jalon.core.runs import events as e
from jalon.core.runs.guarantees import breaches, is_checked
from tests.support.events import (
    NOTHING,
    approval,
    call,
    child,
    confirmation,
    failed,
    finished,
    gate,
    made,
    node,
    ready,
    revision,
    setback,
    shown,
    started,
    write,
)

READ, PAY, WIRE = node("look", "get"), node("pay", "pay"), node("wire", "wire")
TWIN, OTHER = node("twin", "pay", fingerprint="pay"), node("other", "pay")
EACH, GUESSED = node("each", "pay", each=True), node("guessed", "pay", from_model=True)
FIVE, MORE = call(PAY), call(PAY, 5000)
APPROVED, AGAIN = (revision(PAY), *approval()), (setback(), revision(PAY))
SAW_FIVE = revision(PAY), *approval(shown=[shown(PAY)])
OPENED, FREE = e.GateOpened(gate=gate()), {"tier": "bounded_autonomous"}
UNAPPROVED, DIFFERS = "pay was not approved", "pay ran with other values than those approved"


def journal(*events, run="r", **setup):
    first = started(**{"version": e.VERSION} | setup).model_copy(update={"run": run})
    return [event.model_dump(mode="json") for event in (first, *events)]


def found(guarantee, **journals):
    all_found = breaches({run.replace("_", "/"): events for run, events in journals.items()})
    assert {breach.guarantee for breach in all_found} <= {guarantee}
    return [breach.detail for breach in all_found]


AUTHORISED = {
    "a read": ([revision(READ), finished(READ)], None),
    "an approved write": ([*APPROVED, made(FIVE)], None),
    "an unapproved one": ([revision(PAY), made(FIVE)], UNAPPROVED),
    "that may have happened": ([revision(PAY), made(FIVE, status="unknown")], UNAPPROVED),
    "an edited plan": (
        [OPENED, e.Decided(decision=Edit(gate="g", plan="")), revision(PAY), e.Approved(gate="g"), made(FIVE)],
        None,
    ),
    "an approval that nobody gave": (
        [revision(PAY), OPENED, e.Decided(decision=Reject(gate="g")), e.Approved(gate="g")],
        "gate g counts as approved, and nobody approved it",
    ),
    "a second try": ([*APPROVED, failed(PAY), *AGAIN, made(FIVE)], None),
    "after a rejection": ([*APPROVED, setback("rejection"), revision(PAY), made(FIVE)], UNAPPROVED),
    "one approval used twice": (
        [*APPROVED, made(FIVE), revision(PAY, TWIN), made(call(TWIN))],
        "twin was not approved",
    ),
    "as shown": ([revision(PAY), *approval(FIVE), made(FIVE)], None),
    "not as shown": ([revision(PAY), *approval(FIVE), made(MORE)], DIFFERS),
    "as shown before a new plan": ([*SAW_FIVE, *AGAIN, ready(FIVE), made(FIVE)], None),
    "not as shown before it": ([*SAW_FIVE, *AGAIN, ready(MORE), made(MORE)], DIFFERS),
    "nor before another gate": ([*SAW_FIVE, *AGAIN, *approval(revision=2), ready(MORE), made(MORE)], DIFFERS),
    "but confirmed": ([*SAW_FIVE, *AGAIN, *confirmation(MORE), made(MORE)], None),
    "a reset gives the recorded outcome": (
        [revision(PAY), e.WritesForgotten(writes=NOTHING), *approval(FIVE), made(MORE)],
        None,
    ),
    "a skipped write": (
        [revision(PAY), *approval(FIVE, skip=[0]), made(FIVE)],
        "pay was made although a person left it out",
    ),
    "in the next plan": ([revision(PAY), *approval(FIVE, skip=[0]), *AGAIN, made(FIVE)], UNAPPROVED),
    "an unseen item": ([revision(EACH), *approval(), made(call(EACH, item=0))], "each[0] was not approved"),
    "a model's arguments": ([revision(GUESSED), *approval(), made(call(GUESSED))], "guessed was not approved"),
    "a confirmed call": ([revision(WIRE), *confirmation(call(WIRE)), made(call(WIRE))], None),
    "one that was only approved": ([revision(WIRE), *approval(call(WIRE)), made(call(WIRE))], "wire was not confirmed"),
    "or confirmed in another round": (
        [revision(WIRE), *confirmation(call(WIRE)), revision(WIRE), made(call(WIRE))],
        "wire was not confirmed",
    ),
    "or for another run": (
        [revision(WIRE), *confirmation(call(WIRE), run="r/1"), made(call(WIRE))],
        "wire was not confirmed",
    ),
}


@pytest.mark.parametrize(("events", "breach"), AUTHORISED.values(), ids=AUTHORISED)
def test_each_write_was_authorised_with_its_values(events, breach):
    assert found("authorised", r=journal(*events)) == [breach] * bool(breach)


ONCE = {
    "two equal steps": ([revision(PAY, OTHER), made(FIVE, "a"), made(call(OTHER), "b")], None),
    "under one key": ([revision(PAY, OTHER), made(FIVE, "a"), made(call(OTHER), "a")], "other was also made as r pay"),
    "again in a new plan": (
        [revision(PAY), made(FIVE, "a"), revision(OTHER), made(call(OTHER), "b")],
        "other repeats pay, which an earlier attempt made",
    ),
    "another amount": ([revision(PAY), made(FIVE, "a"), revision(OTHER), made(call(OTHER, 6), "b")], None),
    "again by an heir": (
        [e.Inherited(writes=[write("a")]), revision(PAY), made(FIVE, "b")],
        "pay repeats a, which an earlier attempt made",
    ),
    "settled by an heir": ([e.Inherited(writes=[write("a", status="unknown")]), revision(PAY), made(FIVE, "a")], None),
}


@pytest.mark.parametrize(("events", "breach"), ONCE.values(), ids=ONCE)
def test_no_write_was_made_twice(events, breach):
    assert found("once", r=journal(*events, **FREE)) == [breach] * bool(breach)


PAYS = revision(PAY), made(FIVE, "a")
ENDED = e.ChildEnded(child="r/1", status="failed", spent=dict.fromkeys(DIMENSIONS, 0))


@pytest.mark.parametrize("writer", ["r/1", "r/1/1"])
@pytest.mark.parametrize("told", [True, False])
def test_a_parent_knew_what_its_child_wrote(writer, told):
    parent = journal(child("r/1"), e.WritesHandedOver(child="r/1", writes=[write("a")] * told), ENDED)
    untold = f"it went on without knowing that {writer} had made pay"
    assert found("once", r=parent, **{writer: journal(*PAYS, run=writer, **FREE)}) == [untold] * (not told)


@pytest.mark.parametrize("told", [True, False])
def test_the_next_attempt_at_a_task_knew_what_the_last_wrote(told):
    first, second = (child(run).model_copy(update={"how": "task", "task": "t"}) for run in ("r/1", "r/2"))
    formed = CrewFormed(name="", process="sequential", agents=(), tasks=[TaskOutline(id="t", title="")], crew=NOTHING)
    crew = journal(formed, first, ENDED, second)
    heir = journal(e.Inherited(writes=[write("a")] * told), run="r/2")
    untold = "it went on without knowing that r/1 had made pay"
    assert found("once", r=crew, r_1=journal(*PAYS, run="r/1", **FREE), r_2=heir) == [untold] * (not told)


def spent(**amounts):
    return child("r/1"), e.ChildEnded(child="r/1", status="completed", spent=dict.fromkeys(DIMENSIONS, 0) | amounts)


def thought(tokens):
    return e.ModelCalled(usage=Usage(role="planner", model="m", input_tokens=tokens))


LOOKS = revision(READ), e.StepStarted(step="look", tool="get"), finished(READ)
BUDGET = {
    "all of it": ([*LOOKS, *spent(steps=1, tool_calls=1, spawns=1, depth=1)], None),
    "steps": ([*LOOKS, *spent(steps=2)], "it used 3 steps, and its budget has 2"),
    "tool calls": ([*spent(tool_calls=2), *LOOKS], "it used 3 tool_calls, and its budget has 2"),
    "spawns": (spent(spawns=2), "it used 2 spawns, and its budget has 1"),
    "depth": (spent(depth=2), "it used 3 depth, and its budget has 2"),
    "the last request may pass the tokens": ([thought(9), thought(9)], None),
    "none may follow it": ([thought(10), thought(1)], "a model was called when no tokens were left"),
}


@pytest.mark.parametrize(("events", "breach"), BUDGET.values(), ids=BUDGET)
def test_spend_stayed_within_the_budget(events, breach):
    limits = Limits(steps=2, tool_calls=2, wall_time=9, tokens=10, spawns=1, depth=2)
    assert found("budget", r=journal(*events, limits=limits)) == [breach] * bool(breach)


@pytest.mark.parametrize(
    ("positions", "details"),
    [([0], []), ([0, 0], ["pay was undone twice"]), ([1], ["pay was undone, and had not been made"])],
)
def test_each_undo_ran_once(positions, details):
    undos = (e.Undone(write=position, step="pay", tool="pay") for position in positions)
    assert found("undone once", r=journal(*PAYS, *undos, **FREE)) == details


def test_a_run_of_the_first_version_is_not_checked():
    old, new = (journal(*PAYS, version=version) for version in (1, e.VERSION))
    assert (is_checked(old), breaches({"r": old}), is_checked([])) == (False, [], False)
    assert is_checked(new) and [str(breach) for breach in breaches({"r": new})] == [f"r: {UNAPPROVED}"]
