"""Which writes stand, and which of them an equal call reuses."""

import pytest

from jalon.core.runs import events as e
from jalon.core.runs.calls import Outcome
from tests.support.events import DIRECT, call, child, made, node, revision, setback, state_of, turn, write

PAY, TWIN, EACH = node("pay", "pay"), node("twin", "pay"), node("each", "pay", each=True)
A, B, SIX, DOUBT = write("a"), write("b"), write("six", 6), write("a", status="unknown")
PAID = revision(PAY), made(call(PAY), "own")


def inherited(*writes):
    return e.Inherited(writes=writes)


def handed(status, *writes, id="r/1", reused=()):
    end = e.ChildEnded(child=id, status=status, reused=reused)
    return child(id), e.WritesHandedOver(child=id, writes=writes), end


def delegated(status, *writes, **more):
    """As a root records it."""
    start, *end = handed(status, *writes, **more)
    return start, *(e.ChildWrote(write=each) for each in writes), *end


def reused(step):
    outcome = Outcome(status="completed", reused=True, fingerprint="pay 5")
    return e.StepFinished(step=step.id, tool="pay", outcome=outcome)


def undone(position, error=None):
    return e.Undone(write=position, step="pay", tool="pay", error=error)


def keys(writes):
    return " ".join(each.key + "?" * (each.outcome.status == "unknown") for each in writes)


REUSABLE = {
    "a plan's own write is not": (PAID, "", ""),
    "after a new plan it is": ([*PAID, setback(), revision(TWIN)], "own", ""),
    "unless its step stays finished": ([*PAID, setback(), revision(PAY, TWIN)], "", ""),
    "or it was undone": ([*PAID, undone(0), revision(TWIN)], "", ""),
    "a failed undo leaves it": ([*PAID, undone(0, "no"), revision(TWIN)], "own", ""),
    "it is reused once": ([*PAID, revision(TWIN), reused(TWIN)], "", ""),
    "in each plan": ([*PAID, revision(TWIN), reused(TWIN), revision(EACH)], "own", ""),
    "and offered once": ([*PAID, revision(TWIN), revision(EACH)], "own", ""),
    "a model that has seen its write may make another": ([DIRECT, turn(PAY), PAID[1], turn(TWIN)], "", ""),
    "but not after a setback": ([DIRECT, turn(PAY), PAID[1], setback()], "own", ""),
    "inherited writes are, and are told": ([inherited(A, B, SIX)], "a b six", "a b six"),
    "the oldest goes first": ([inherited(A, B), revision(PAY), reused(PAY)], "b", "a b"),
    "a turn has been told": ([inherited(A), DIRECT, turn()], "a", ""),
    "a failed child's are": (delegated("failed", A), "a", "a"),
    "and a second's": ([*delegated("failed", A), *delegated("cancelled", B, id="r/2")], "a b", "a b"),
    "a child may fail with none": ([child("r/1"), e.ChildEnded(child="r/1", status="failed")], "", ""),
    "a completed child's are not": (delegated("completed", A), "", ""),
    "until a new plan": ([*PAID, *delegated("completed", A), revision(TWIN)], "own a", "a"),
    "what a completed child reused is used up": (
        [inherited(A, B, SIX), *delegated("completed", reused=["a", "six"])],
        "b",
        "a b six",
    ),
    "what a failed child reused is not": ([inherited(A), *delegated("failed", reused=["a"])], "a", "a"),
    "an unknown write is taken up": (delegated("failed", DOUBT), "a?", "a?"),
    "in a new plan too": ([*delegated("failed", DOUBT), revision(PAY)], "a?", "a?"),
    "until it is settled": ([*delegated("failed", DOUBT), revision(PAY), made(call(PAY), "a")], "", "a?"),
    "a child that settles it and fails leaves it known": (
        [*delegated("failed", DOUBT), *delegated("failed", A, id="r/2")],
        "a",
        "a? a",
    ),
    "below the root too": ([inherited(DOUBT), *handed("failed", A)], "a", "a? a"),
    "and in a new plan there": ([inherited(DOUBT), *handed("completed", A), revision()], "a", "a"),
    "one that settles it and completes has used it": ([inherited(DOUBT), *handed("completed", A)], "", "a?"),
    "one that cannot settle it changes nothing": ([inherited(DOUBT), *handed("failed", DOUBT)], "a?", "a?"),
    "a running child's write is not offered twice": (
        [child("r/1"), e.ChildWrote(write=A), revision(PAY), reused(PAY), *handed("failed", A)],
        "",
        "",
    ),
    "its own settling makes it known": (
        [*delegated("failed", DOUBT), revision(PAY), made(call(PAY), "a"), revision()],
        "a",
        "a",
    ),
}


@pytest.mark.parametrize(("events", "reusable", "untold"), REUSABLE.values(), ids=REUSABLE)
def test_which_writes_are_reusable_and_which_the_model_must_be_told_of(events, reusable, untold):
    record = state_of(*events).writes
    assert (keys(record.reusable), keys(record.untold), record.has_reusable) == (reusable, untold, bool(reusable))


FRESH = {
    "nothing to reuse": ([], [5, 5], [0, 1]),
    "one for one": ([A], [5, 5], [1]),
    "two for two": ([A, B], [5, 5, 5], [2]),
    "only an equal call": ([SIX], [5, 6], [0]),
    "an unknown write may have to be made": ([DOUBT, B], [5, 5], [0]),
}


@pytest.mark.parametrize(("earlier", "amounts", "fresh"), FRESH.values(), ids=FRESH)
def test_which_calls_would_reach_their_tool(earlier, amounts, fresh):
    calls = [call(EACH, amount, item) for item, amount in enumerate(amounts)]
    assert [each.item for each in state_of(inherited(*earlier)).writes.not_reused(calls)] == fresh


def test_an_equal_call_is_known_by_its_canonical_form_or_its_spelling():
    record = state_of(inherited(A, B)).writes
    calls = call(PAY), call(PAY, "5.0", as_written="pay 5"), call(PAY, 6)
    assert [record.equal_to(each) for each in calls] == [A, A, None]


def test_a_child_reports_the_inherited_writes_that_it_or_its_children_used():
    state = state_of(inherited(A, B, SIX), revision(PAY), reused(PAY), *delegated("completed", reused=["six"]))
    assert state.writes.inherited_and_reused == ("a", "six")
    assert state.steps["pay"].writes == [A]


def test_a_root_lists_what_stands_or_may_stand_under_a_run():
    writes = A, write("deep", run="r/1/1"), write("beside", run="r/10"), write("gone"), write("b", status="unknown")
    state = state_of(*(e.ChildWrote(write=each) for each in writes), undone(3))
    assert keys(state.writes.under(["r/1"])) == "a deep b?"
    state.apply(e.ChildWrote(write=B))
    assert keys(state.writes.under(["r/1", "r/10"])) == "a deep beside b"
    assert state.writes.forgotten is None


def test_a_model_is_told_of_the_writes_of_every_child_that_completed():
    assert state_of(*handed("completed", A), *handed("completed", B, id="r/2")).writes.reported == [A, B]
