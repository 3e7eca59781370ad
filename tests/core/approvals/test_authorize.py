"""Whether a call may be made, from a run's events alone."""

import pytest

from jalon.core.approvals.authorize import authorize, to_confirm, unprepared_call
from jalon.core.approvals.decisions import Reject
from jalon.core.approvals.shown import ShownValues
from jalon.core.base.tools import PinnedTool
from jalon.core.runs import events as e
from jalon.core.runs.calls import PreparedCall
from jalon.core.runs.state import RunState
from tests.support.events import (
    DIRECT,
    NOTHING,
    approval,
    call,
    confirmation,
    failed,
    gate,
    made,
    node,
    revision,
    setback,
    shown,
    state_of,
    turn,
    write,
)

READ, PAY, WIRE = node("look", "get"), node("pay", "pay"), node("wire", "wire")
TWIN, OTHER = node("twin", "pay", fingerprint="pay"), node("other", "pay")
EACH, GUESSED = node("each", "pay", each=True), node("guessed", "pay", from_model=True)
FIVE, MORE, BARE = call(PAY), call(PAY, 5000), PreparedCall(step="pay", tool="pay")
ITEMS = call(EACH, item=0), call(EACH, item=1)

APPROVED = revision(PAY), *approval()
SAW_FIVE = revision(PAY), *approval(shown=[shown(PAY)])
AGAIN = setback(), revision(PAY)

BY_PLAN = "allow", "a person approved its plan"
AS_SHOWN = "allow", "a person approved it with these arguments"
CONFIRMED = "allow", "a person confirmed it"
HARMLESS = "allow", "it writes nothing"
UNAPPROVED = "ask", "its plan has not been approved"
UNSEEN = "ask", "nobody has seen these arguments"
UNCOVERED = "ask", "no approval covers it"
CHANGED = "ask", "a value has changed since it was shown"
ALWAYS = "ask", "its tool asks for every call to be confirmed"
LEFT_OUT = "deny", "a person left it out"

CASES = {
    "a read needs nobody": ([revision(READ, PAY)], call(READ), HARMLESS),
    "nor does a model's answer": ([revision(node("say", None))], PreparedCall(step="say"), HARMLESS),
    "a write waits for its plan's approval": ([revision(PAY)], FIVE, UNAPPROVED),
    "which covers a value that was marked unknown": (APPROVED, MORE, BY_PLAN),
    "and a call that is not prepared yet": (APPROVED, BARE, BY_PLAN),
    "a call that was shown whole runs as shown": ([revision(PAY), *approval(FIVE)], FIVE, AS_SHOWN),
    "and with no other value": ([revision(PAY), *approval(FIVE)], MORE, CHANGED),
    "one that an older gate knew by its spelling": (
        [revision(PAY), *approval(call(PAY, "5.0"))],
        call(PAY, as_written="pay 5.0"),
        AS_SHOWN,
    ),
    "a skipped call is denied": ([revision(PAY), *approval(FIVE, skip=["pay"])], FIVE, LEFT_OUT),
    "and is asked about in a new plan": ([revision(PAY), *approval(FIVE, skip=["pay"]), *AGAIN], FIVE, UNAPPROVED),
    "an approval outlives a new plan": ([*APPROVED, *AGAIN], FIVE, BY_PLAN),
    "and a change of the step's id": ([*APPROVED, setback(), revision(TWIN)], call(TWIN), BY_PLAN),
    "and a failure of its step": ([*APPROVED, failed(PAY), *AGAIN], FIVE, BY_PLAN),
    "but not a rejection": ([*APPROVED, setback("rejection"), revision(PAY)], FIVE, UNAPPROVED),
    "it does not cover another write": ([*APPROVED, setback(), revision(OTHER)], call(OTHER), UNAPPROVED),
    "nor a second one that is alike": ([*APPROVED, setback(), revision(PAY, TWIN)], FIVE, UNAPPROVED),
    "nor one more after it was used": ([*APPROVED, made(FIVE), setback(), revision(TWIN)], call(TWIN, 9), UNCOVERED),
    "a new approval does": (
        [*APPROVED, made(FIVE), setback(), revision(PAY, TWIN), *approval(revision=2)],
        call(TWIN),
        BY_PLAN,
    ),
    "two steps that are alike have one each": ([revision(PAY, TWIN), *approval(), made(FIVE)], call(TWIN), BY_PLAN),
    "a shown value holds in its revision": (SAW_FIVE, BARE, BY_PLAN),
    "and in the next, if it is the same": ([*SAW_FIVE, *AGAIN], FIVE, BY_PLAN),
    "if it differs, it is asked about": ([*SAW_FIVE, *AGAIN], MORE, CHANGED),
    "so the call must be prepared": ([*SAW_FIVE, *AGAIN], BARE, CHANGED),
    "it binds through a gate that could not show it": ([*SAW_FIVE, *AGAIN, *approval(revision=2)], MORE, CHANGED),
    "until a gate shows another": (
        [*SAW_FIVE, *AGAIN, *approval(revision=2, shown=[shown(PAY, 5000)]), *AGAIN],
        MORE,
        BY_PLAN,
    ),
    "another step's value does not replace it": (
        [*SAW_FIVE, setback(), revision(PAY, OTHER), *approval(revision=2, shown=[shown(OTHER, 5000)])],
        MORE,
        CHANGED,
    ),
    "it binds no longer once its write is made": (
        [*SAW_FIVE, made(FIVE), setback(), revision(PAY, TWIN), *approval(revision=2)],
        call(TWIN, 5000),
        BY_PLAN,
    ),
    "a value that was unknown may join it": (
        [*SAW_FIVE, *AGAIN],
        call(PAY, references={"a": "5", "b": "new"}),
        BY_PLAN,
    ),
    "a value that is only spelt otherwise is the same": (
        [revision(PAY), *approval(shown=[ShownValues(step="pay", references={"a": "5.0"}, call="pay 5")]), *AGAIN],
        FIVE,
        BY_PLAN,
    ),
    "a changed value can be confirmed": ([*SAW_FIVE, *AGAIN, *confirmation(MORE)], MORE, CONFIRMED),
    "a model's arguments are asked about": ([revision(GUESSED), *approval()], call(GUESSED), UNSEEN),
    "and so is a turn's write": ([DIRECT, turn(GUESSED)], call(GUESSED), UNSEEN),
    "and each item of a list": ([revision(EACH), *approval()], ITEMS[0], UNSEEN),
    "unless the plan gate showed it": ([revision(EACH), *approval(*ITEMS, skip=[0])], ITEMS[1], AS_SHOWN),
    "in this revision": ([revision(EACH), *approval(*ITEMS), setback(), revision(EACH)], ITEMS[1], UNSEEN),
    "a step with a skipped item is gated again": (
        [revision(EACH), *approval(*ITEMS, skip=[0]), setback(), revision(EACH)],
        ITEMS[1],
        UNAPPROVED,
    ),
    "a confirm gate can leave an item out": ([revision(EACH), *confirmation(*ITEMS, skip=[0])], ITEMS[0], LEFT_OUT),
    "and let the others through": ([revision(EACH), *confirmation(*ITEMS, skip=[0])], ITEMS[1], CONFIRMED),
    "what is left out stays so at the next gate": (
        [revision(PAY, WIRE), *approval(FIVE, skip=[0]), *confirmation(call(WIRE))],
        FIVE,
        LEFT_OUT,
    ),
    "at a plan gate too": ([revision(WIRE), *confirmation(call(WIRE), skip=[0]), *approval()], call(WIRE), LEFT_OUT),
    "a plan's approval does not confirm": ([revision(WIRE), *approval(call(WIRE))], call(WIRE), ALWAYS),
    "a confirmation does": ([revision(WIRE), *confirmation(call(WIRE))], call(WIRE), CONFIRMED),
    "through the next one": (
        [revision(WIRE, PAY), *confirmation(call(WIRE)), *confirmation(FIVE)],
        call(WIRE),
        CONFIRMED,
    ),
    "only for its arguments": ([revision(WIRE), *confirmation(call(WIRE))], call(WIRE, 6), ALWAYS),
    "only in its turn": ([DIRECT, turn(WIRE), *confirmation(call(WIRE)), turn(WIRE)], call(WIRE), ALWAYS),
    "only for its run": ([revision(WIRE), *confirmation(call(WIRE), run="r/1")], call(WIRE), ALWAYS),
    "a rejection confirms nothing": (
        [revision(WIRE), e.GateOpened(gate=gate("confirm", call(WIRE))), e.Decided(decision=Reject(gate="g"))],
        call(WIRE),
        ALWAYS,
    ),
}


@pytest.mark.parametrize(("events", "asked", "answer"), CASES.values(), ids=CASES)
def test_at_a_gated_tier(events, asked, answer):
    found = authorize(state_of(*events), asked)
    assert (found.decision, found.reason, found.allowed) == (*answer, answer[0] == "allow")


def test_a_tier_with_no_gate_asks_only_for_a_tool_that_insists():
    state = state_of(revision(GUESSED, WIRE), tier="bounded_autonomous")
    assert authorize(state, call(GUESSED))[:2] == ("allow", "the tier bounded_autonomous has no gate")
    assert authorize(state, call(WIRE))[:2] == ALWAYS


def test_what_a_gate_showed_is_kept_for_the_next_to_compare():
    state = state_of(revision(PAY), *approval(shown=[shown(PAY)], planned=NOTHING))
    assert state.approvals.seen["pay"].planned == NOTHING


PAID = e.Inherited(writes=(write("earlier"),))
UNPREPARED = {
    "a read": ([revision(READ)], READ, PreparedCall(step="look", tool="get")),
    "an approved write": (APPROVED, PAY, BARE),
    "one that a new plan kept": ([*APPROVED, *AGAIN], PAY, BARE),
    "one that was shown runs with what was shown": ([revision(PAY), *approval(FIVE)], PAY, FIVE),
    "not an unapproved one": ([revision(PAY)], PAY, None),
    "not a list": ([revision(many := node("many", "get", each=True))], many, None),
    "not a model's answer": ([revision(say := node("say", None))], say, None),
    "not a write that may have been made": ([PAID, *APPROVED], PAY, None),
    "which does not hold up a read": ([PAID, revision(READ)], READ, PreparedCall(step="look", tool="get")),
    "not a write beside a skipped one": ([revision(PAY, OTHER), *approval(call(OTHER), skip=[0])], PAY, None),
}


@pytest.mark.parametrize(("events", "step", "expected"), UNPREPARED.values(), ids=UNPREPARED)
def test_which_calls_need_no_look_at_their_arguments(events, step, expected):
    assert unprepared_call(state_of(*events), step) == expected


def test_a_tool_of_the_workflow_is_always_prepared():
    tools = {"get": PinnedTool(name="get", digest="", read_only=True, in_workflow=True)}
    assert (
        unprepared_call(RunState("r", [e.Started(run="r", setup=e.Setup(tools=tools)), revision(READ)]), READ) is None
    )


@pytest.mark.parametrize(
    ("events", "waiting"),
    [
        ([revision(EACH), *approval()], ITEMS),
        ([PAID, revision(EACH), *approval()], ITEMS[1:]),
        ([revision(EACH), *approval(*ITEMS, skip=[0])], ()),
    ],
    ids=["unseen calls wait", "one reusable write excuses one call", "allowed and denied calls do not"],
)
def test_which_calls_wait_at_a_confirm_gate(events, waiting):
    assert to_confirm(state_of(*events), ITEMS) == list(waiting)
