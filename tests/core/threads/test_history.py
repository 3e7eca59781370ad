"""What a later run is told of an earlier one, and when one gives way."""

import pytest

from jalon.core import Agent, JalonError, Options
from jalon.core.approvals.decisions import AnswerDecision
from jalon.core.base.values import Value
from jalon.core.policy.checking import check_not_looser
from jalon.core.policy.origins import SavedOrigins, Untrusted
from jalon.core.runs import events as e
from jalon.core.runs.state import RunState
from jalon.core.threads.history import exchange_of
from jalon.core.threads.order import gives_way
from tests.support.events import finished, gate, node, revision, started

PAY, GET = node("p", "pay"), node("g", "get")
PAID = finished(PAY, key="k", args=Value.of({"to": "ann"}), output=Value.of("ok"))
DONE = (e.Concluded(result=Value.of("Done")), e.Ended(status="completed"))
REQUEST, UNTRACED = "the request, earlier in the thread", "a run with no policy, earlier in the thread"


def message(untrusted=None, thread="ann", **setup):
    return started(**setup).model_copy(update={"thread": thread, "untrusted": untrusted})


def told(*events, untrusted=None, origins=()):
    exchange = exchange_of("r", [message(untrusted), e.ThreadJoined(origins=origins), *events])
    return {part.label: part.origins for part in exchange.parts}


@pytest.mark.parametrize(
    ("given", "origins", "of_request", "of_args"),
    [
        (Untrusted(), (), (), ()),
        (Untrusted(request=("the request",)), (), (REQUEST,), (REQUEST,)),
        (Untrusted(), (REQUEST,), (), (REQUEST,)),
        (None, (), (), (UNTRACED,)),
    ],
)
def test_each_part_keeps_its_origins(given, origins, of_request, of_args):
    parts = told(revision(PAY), PAID, *DONE, untrusted=given, origins=origins)
    assert (parts["They wrote"], parts["You called pay with"]) == (of_request, of_args)
    assert parts["It returned"] and parts["You answered"]


@pytest.mark.parametrize(
    ("events", "labels"),
    [
        (
            [revision(PAY), PAID, e.Undone(write=0, step="p", tool="pay"), e.Ended(status="failed")],
            ["This ended unfinished (failed)"],
        ),
        (
            [revision(PAY, GET), e.StepStarted(step="p", tool="pay"), e.StepStarted(step="g", tool="get")],
            ["Nobody knows whether your call of pay happened. Do not repeat it.", "This ended unfinished (cut short)"],
        ),
        (
            [
                e.GateOpened(gate=gate("question", text=Value.of("Which?"))),
                e.Decided(decision=AnswerDecision(gate="g", text="March")),
                *DONE,
            ],
            ["You asked", "They replied", "You answered"],
        ),
    ],
)
def test_a_later_run_is_told_what_stands_and_what_was_asked(events, labels):
    assert [label.partition(",")[0] for label in told(*events)] == ["They wrote", *labels]


@pytest.mark.parametrize("hide", [False, True])
def test_a_retry_keeps_the_origins_of_its_history_beside_those_that_it_takes_over(hide):
    carried = e.CarriedOver(origins=SavedOrigins(told=("an agent",), returned=("a page",)))
    state = RunState("r", [message(Untrusted(), hide_untrusted=hide), e.ThreadJoined(origins=(REQUEST,)), carried])
    assert set(state.policy.origins.everything) == {REQUEST, "an agent", "a page"}


def test_a_run_that_has_not_had_its_turn_is_not_in_the_history():
    assert exchange_of("r", [message()]) is None


@pytest.mark.parametrize(
    ("start", "kinds", "expected"),
    [
        (message(), ["plan"], True),
        (message(), ["question"], True),
        (message(), [], False),
        (message(), ["confirm", "unknown_write"], False),
        (message(thread=None), ["plan"], False),
        (message(outside=True), ["confirm"], False),
    ],
)
def test_only_a_message_that_waits_for_a_decision_gives_way(start, kinds, expected):
    assert gives_way(RunState("r", [start, *(e.GateOpened(gate=gate(kind, id=kind)) for kind in kinds)])) == expected


@pytest.mark.parametrize("asked", [2, None])
def test_a_locked_cap_can_only_be_lowered(asked):
    own = Agent(thread_cost=1)
    check_not_looser(own, own.given(Options(thread_cost=0.5)))
    with pytest.raises(JalonError, match="thread_cost"):
        check_not_looser(own, own.given(Options(thread_cost=asked)))
