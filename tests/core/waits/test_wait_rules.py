"""The rules of waits: durations, what a plan may say, who gets which event, and what a run makes of a signal."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from jalon.core.base.errors import Invalid, JalonError
from jalon.core.base.tools import ToolSpec
from jalon.core.base.values import Value
from jalon.core.plans.compiled import nodes_of, turn_nodes
from jalon.core.plans.drafts import read_draft, reply_schema
from jalon.core.plans.reading import plan_from
from jalon.core.plans.validation import ValidationContext, validate
from jalon.core.runs import events as e
from jalon.core.runs.state import RunState
from jalon.core.waits.polls import next_pause
from jalon.core.waits.sending import MAX_KEPT, received
from jalon.core.waits.tools import SLEEP, WAIT_FOR_EVENT, duration_of
from jalon.core.waits.wait import Wait
from tests.support.bank import plan, step
from tests.support.events import child, revision, started, state_of

GET = ToolSpec(name="get", read_only=True, returns={"type": "object", "properties": {"up": {"type": "boolean"}}})
OWN = {"get": GET, "pay": ToolSpec(name="pay")}
TOOLS = OWN | {"sleep": SLEEP, "wait_for_event": WAIT_FOR_EVENT}
POLL = step("a", "get") | {"until": "output.up"}


@pytest.mark.parametrize(("written", "seconds"), [(0, 0), (1.5, 1.5), ("90", 90), ("5 min", 300), ("3 days", 259_200)])
def test_a_duration(written, seconds):
    assert duration_of(written) == timedelta(seconds=seconds)


@pytest.mark.parametrize("written", [-1, "soon", "5ms", "", True, False, None, [1], 1e300, "99999 days", "9" * 400])
def test_what_is_no_duration(written):
    with pytest.raises(JalonError, match="is not a duration"):
        duration_of(written)


@pytest.mark.parametrize(
    ("written", "fault"),
    [
        (POLL | {"every": "5s", "timeout": 60}, None),
        (POLL | {"for_each": [True], "until": "output.up == item"}, None),
        (step("a", "sleep", duration="{{input.x || 1}}"), None),
        (POLL | {"until": "output.upp"}, '"up"'),
        (POLL | {"until": "other.up"}, 'unknown step "other"'),
        (POLL | {"until": "output.up =="}, "output.up =="),
        (POLL | {"every": 0.5}, "at least 1 s"),
        (POLL | {"timeout": "soon"}, "not a duration"),
        (POLL | {"tool": "pay", "until": "output"}, "needs a read-only tool"),
        (step("a", "sleep", duration=1) | {"until": "output"}, "needs a read-only tool"),
        (step("a", description="Is it up?") | {"until": "output"}, "needs a read-only tool"),
        (step("a", "get") | {"every": 5}, "add `until`"),
        (step("a", "get", when="output.up"), 'unknown step "output"'),
        (step("a", "wait_for_event", name="x") | {"timeout": 5}, "put it under `args`"),
        (step("a", "sleep", duration="soon"), "not a duration"),
        (step("a", "wait_for_event", name="x", timeout=-1), "not a duration"),
    ],
)
def test_what_a_step_may_say(written, fault):
    problems = validate(plan_from(plan(written)), ValidationContext(TOOLS, has_model=True)).problems
    assert [fault in str(each) for each in problems] == ([True] if fault else []), problems


def test_a_poll_comes_after_the_steps_that_its_condition_reads():
    written = plan_from(plan(POLL | {"until": "output.up == b.up"}, step("b", "get")))
    assert [(node.id, node.after, node.plain) for node in nodes_of(written, TOOLS, {})] == [
        ("b", (), True),
        ("a", ("b",), False),
    ]


def test_a_read_that_would_overtake_a_wait_is_warned_of():
    written = plan(step("a", "get"), step("b", "sleep", duration=1, after=["a"]), step("c", "get"))
    (warning,) = validate(plan_from(written), ValidationContext(TOOLS)).warnings
    assert 'listed after the wait "b"' in warning.message


def test_a_turn_reads_after_the_sleep_that_it_lists_first():
    calls = plan_from(plan(step("a", "sleep", duration=1), step("b", "get"), step("c", "get")))
    assert [node.level for node in turn_nodes(calls, TOOLS)] == [0, 1, 1]


@pytest.mark.parametrize("tools", [OWN, OWN | {"sleep": ToolSpec(name="sleep", read_only=True)}])
def test_a_planner_without_the_built_in_sleep_cannot_poll(tools):
    assert "until" not in json.dumps(reply_schema(tools))
    with pytest.raises(Invalid, match="cannot wait"):
        read_draft(plan(POLL), ValidationContext(tools))


def test_a_planner_with_it_can_and_what_it_lists_next_comes_after_the_poll():
    assert json.dumps(reply_schema(TOOLS)["properties"]).count('"until"') == 1
    assert read_draft(plan(POLL, step("b", "get")), ValidationContext(TOOLS)).steps[1].depends_on == ("a",)


@pytest.mark.parametrize(("left", "pause"), [(60, 10), (4, 4), (0, None), (-5, None)])
def test_the_last_read_is_made_when_the_time_is_up(left, pause):
    now = datetime.now(UTC)
    assert next_pause(timedelta(seconds=10), now, now + timedelta(seconds=left)) == (pause and timedelta(seconds=pause))


def began(step, name="paid", run="r"):
    return e.WaitBegan(wait=Wait(run=run, step=step, kind="event", event=name))


def took(step, run="r"):
    return e.WaitEnded(run=run, step=step, took_event=True)


def came(data, name="paid", id=None):
    return e.EventReceived(name=name, data=Value.of(data), id=id)


@pytest.mark.parametrize(
    ("events", "due"),
    [
        ([came(1), began("a")], {"a": 1}),
        ([began("a"), came(1, "other")], {"a": None}),
        ([began("a"), began("b"), came(1), came(2)], {"a": 1, "b": None}),
        ([began("a"), began("b"), came(1), came(2), took("a")], {"b": 2}),
        ([began("a"), began("b"), came(1), e.WaitEnded(run="r", step="a")], {"b": 1}),
        ([began("a", run="r/1"), came(1), came(2), took("a", "r/1"), took("a", "r/1"), began("b")], {"b": 2}),
        ([child("r/1"), began("a", run="r/1"), e.ChildEnded(child="r/1", status="failed")], {}),
        ([began("a"), began("b", run="r/1"), revision()], {"b": None}),
        ([began("a"), e.SetBack(cause="guidance", detail="")], {}),
        ([began("a"), e.Ended(status="cancelled")], {}),
    ],
)
def test_who_gets_which_event(events, due):
    waits = state_of(*events).waits
    assert {wait.step: (event := waits.event_for(wait)) and event.data.data for wait in waits.open.values()} == due


FULL = [came(0, "noise")] * MAX_KEPT


@pytest.mark.parametrize(
    ("events", "sent", "outcome"),
    [
        ([], [{"name": "paid", "data": [1]}], "kept"),
        ([came(1, id="x")], [{"name": "paid", "id": "y"}], "kept"),
        ([came(1)], [{"name": "paid"}], "kept"),
        ([came(1, id="x"), began("a"), took("a")], [{"name": "paid", "id": "x"}], "repeated"),
        ([], [], "malformed"),
        ([], ["paid"], "malformed"),
        ([], [{"name": "paid", "date": 1}], "malformed"),
        ([], [{"name": "paid"}, {"name": "paid"}], "malformed"),
        ([], [{"name": "paid", "data": float("nan")}], "only JSON"),
        ([], [{"name": "paid", "data": "x" * 40_000}], "over 32 KB"),
        ([e.Stopping(status="failed")], [{"name": "paid"}], "already ending"),
        (FULL, [{"name": "paid"}], "no step has taken"),
        ([came("x" * 30_000, "noise")] * 140, [{"name": "paid"}], "no step has taken"),
        ([*FULL, began("a")], [{"name": "paid"}], "kept"),
        ([*FULL, began("a"), came(1)], [{"name": "paid"}], "no step has taken"),
    ],
)
def test_what_a_run_makes_of_a_signal(events, sent, outcome):
    state = state_of(*events)
    before = len(state.waits.kept)
    state.apply(event := received(state, [json.dumps(each).encode() for each in sent]))
    assert len(state.waits.kept) - before == (outcome == "kept")
    assert state.receipts[-1].status == ("accepted" if outcome in ("kept", "repeated") else "refused")
    assert outcome in ("kept", "repeated") or outcome in event.receipt.reason


def test_a_child_sends_the_sender_to_its_root():
    state = RunState("r/1", [started().model_copy(update={"root": "top"})])
    assert 'part of "top"' in received(state, [b'{"name": "paid"}']).receipt.reason


@pytest.mark.parametrize(
    ("events", "name", "noted"), [([began("a")], "payed", True), ([began("a")], "paid", False), ([], "payed", False)]
)
def test_the_sender_is_told_if_the_run_waits_for_another_event(events, name, noted):
    receipt = received(state_of(*events), [json.dumps({"name": name}).encode()]).receipt
    assert (receipt.status, "waits for paid" in (receipt.reason or "")) == ("accepted", noted)
