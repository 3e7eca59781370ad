"""What a retry keeps, which runs have none, and what it is called."""

import pytest

from jalon.core.base.values import Value
from jalon.core.crews.events import CrewFormed, EdgeTaken, GraphPlace, TaskClaimed, TaskFinished, TaskOutline
from jalon.core.kinds import AnyRunState
from jalon.core.retries.crews import kept_tasks
from jalon.core.retries.keeping import kept_of, what_people_said
from jalon.core.retries.links import RetryOf, descends_from, link_in, retry_id
from jalon.core.retries.refusals import stands_in, why_not
from jalon.core.runs import events as e
from jalon.core.runs.calls import FinishedWrite, Outcome
from jalon.core.runs.requests import check_run_id
from tests.support.events import DIRECT, NOTHING, child, failed, finished, node, revision, started, state_of, turn

LOOK, OTHER = node("look", "get"), node("other", "get")
PAY = node("pay", "pay", after=("look",))
CHECK = node("check", "get", after=("pay",))
PLAN = revision(LOOK, OTHER, PAY, CHECK)
ALL = [PLAN, *map(finished, (LOOK, OTHER, PAY, CHECK))]
UNDONE = e.Undone(write=0, step="pay", tool="pay")
SOFT = node("soft", "pay", tolerant=True)
DENIED = e.StepFinished(step="soft", outcome=Outcome(status="failed", refused_by="policy"))


def ended_as(node, status):
    return e.StepFinished(step=node.id, tool=node.tool, outcome=Outcome(status=status))


@pytest.mark.parametrize(
    ("events", "from_step", "kept"),
    [
        (ALL, None, "look other pay check"),
        ([PLAN, finished(LOOK), failed(OTHER)], None, "look"),
        ([PLAN, ended_as(LOOK, "skipped"), ended_as(OTHER, "cancelled"), ended_as(PAY, "unknown")], None, "look"),
        ([*ALL, UNDONE], None, "look other"),
        ([*ALL, UNDONE.model_copy(update={"error": "spent"})], None, "look other pay check"),
        (ALL, "look", "other pay"),
        (ALL, "pay", "look other pay"),
        (ALL, "other", "look pay check"),
        ([revision(SOFT), failed(SOFT)], None, "soft"),
        ([revision(SOFT), failed(SOFT)], "soft", ""),
        ([revision(SOFT), DENIED], None, ""),
    ],
)
def test_which_steps_are_kept(events, from_step, kept):
    found = kept_of(state_of(*events), from_step)
    assert (" ".join(step.node.id for step in found.steps), found.plan) == (kept, True)


@pytest.mark.parametrize(("extracted", "items"), [(True, [[0]]), (False, [])])
def test_the_items_of_a_loop_are_kept_only_if_a_model_worded_them(extracted, items):
    loop = node("loop", "pay", each=True, extracted=extracted)
    events = [finished(loop).model_copy(update={"item": 0}), failed(loop).model_copy(update={"item": 1}), failed(loop)]
    assert [list(step.items) for step in kept_of(state_of(revision(loop), *events)).steps] == items


@pytest.mark.parametrize(
    ("last", "from_step", "plan"), [([], None, True), ([UNDONE], None, False), ([], "other", False), ([], "pay", False)]
)
def test_a_plan_is_written_again_if_an_earlier_stage_must_be_done_again(last, from_step, plan):
    state = state_of(*ALL, revision(node("next", "get")), *last, models={"planner": "m"})
    assert kept_of(state, from_step).plan == plan


@pytest.mark.parametrize(
    ("last", "from_step", "turns", "kept"),
    [([], None, 3, "other pay look"), ([UNDONE], None, 2, "other"), ([], "other", 1, "")],
)
def test_a_conversation_goes_back_to_the_first_call_that_is_made_again(last, from_step, turns, kept):
    nodes = (OTHER, node("pay", "pay"), LOOK)
    events = [each for call in nodes for each in (turn(call), finished(call))]
    found = kept_of(state_of(DIRECT, *events, turn(), *last), from_step)
    assert (len(found.turns), " ".join(step.node.id for step in found.steps)) == (turns, kept)


def test_feedback_that_no_plan_has_answered_is_still_due():
    old, new = (e.SetBack(cause="rejection", detail=detail) for detail in ("old", "new"))
    assert what_people_said(state_of(PLAN, old, PLAN, new)) == (("old",), ("new",))


def crew_of(process, *tasks):
    outlines = [
        TaskOutline(
            id=name,
            title="",
            dependencies=tuple(needs),
            place=GraphPlace(rank=n, max_visits=3) if process == "graph" else None,
        )
        for n, (name, *needs) in enumerate(tasks)
    ]
    return [started(), CrewFormed(name="", process=process, agents=("clerk",), tasks=outlines, crew=NOTHING)]


def visit(task, run, status="completed", to=None):
    end = TaskFinished(task=task, status=status) if to is None else EdgeTaken(task=task, to=tuple(to))
    start = child(run).model_copy(update={"task": task})
    return [
        TaskClaimed(task=task, agent="clerk", by="file", reason=""),
        start,
        e.ChildEnded(child=run, status=status),
        end,
    ]


THREE = [*visit("a", "r/1"), *visit("b", "r/2"), *visit("c", "r/3")]
WRITE = FinishedWrite(run="r/1/1", step="s", tool="pay", digest="", has_undo=True, outcome=Outcome(status="completed"))
LOOP = [
    *visit("a", "r/1", to="b"),
    *visit("b", "r/2", to="a"),
    *visit("a", "r/1.2", to="b"),
    *visit("b", "r/2.2", "failed"),
]


@pytest.mark.parametrize(
    ("process", "events", "from_task", "runs", "due"),
    [
        ("sequential", [*visit("a", "r/1"), *visit("b", "r/2", "failed")], None, "r/1", "b"),
        ("sequential", THREE, "b", "r/1", "b"),
        ("parallel", THREE, "b", "r/1 r/3", "b"),
        ("parallel", THREE, "a", "r/2", "a"),
        ("parallel", [*THREE, e.ChildWrote(write=WRITE), UNDONE], None, "r/2", "a"),
        ("graph", LOOP, None, "r/1 r/1.2 r/2", "b"),
        ("graph", LOOP, "a", "r/1 r/2", "a"),
    ],
)
def test_which_tasks_are_kept_by_a_retry_and_by_its_own(process, events, from_task, runs, due):
    formed = crew_of(process, "a", "b", "c" if process == "graph" else "ca")
    journal = [*formed, *events]
    tried = {run for task in AnyRunState("r", journal).crew.tasks.values() for run in task.runs}
    for again in (from_task, None):
        journal = [*formed, kept_tasks(AnyRunState("r", journal), journal, again)]
        crew = AnyRunState("r", journal).crew
        assert " ".join(run for task in crew.tasks.values() for run in task.runs) == runs
        assert {run for task in crew.tasks.values() for run in task.earlier_runs} == tried - set(runs.split())
        assert crew.wave()[0].outline.id == due


@pytest.mark.parametrize(
    ("change", "last", "refusal"),
    [
        ({}, e.Ended(status="cancelled"), None),
        ({}, e.Ended(status="completed"), "has completed"),
        ({"root": "top"}, PLAN, 'part of "top"'),
        ({"kind": "ask"}, PLAN, "ask it again"),
        ({"setup": e.Setup()}, PLAN, "never began"),
        ({"setup": e.Setup(outside=True)}, PLAN, "send it again"),
        ({"asked": None}, PLAN, "release 0.1"),
    ],
)
def test_which_runs_cannot_be_retried(change, last, refusal):
    first = started(brief=NOTHING).model_copy(update={"asked": Value.of({})} | change)
    reason = why_not(AnyRunState("r", [first, last]), None)
    assert refusal in reason if refusal else reason is None


def test_a_retry_that_took_nothing_over_stands_for_the_run_before_it():
    first = started().model_copy(update={"retry": RetryOf(run="old")})
    assert [stands_in(AnyRunState("r", events)) for events in ([first], [first, e.CarriedOver()])] == ["old", None]


def test_no_two_runs_have_the_same_retry():
    runs = [
        "a",
        "a-retry-1",
        "a-retry-9",
        "a-retry-0",
        "a-retry-01",
        "x" * 120,
        "x" * 119 + "y",
        "x" * 112 + "-retry-9",
    ]
    ids = [check_run_id(retry_id(run)) for run in runs]
    assert ids[:3] == ["a-retry-1", "a-retry-2", "a-retry-10"] and len(set(ids)) == len(runs)


@pytest.mark.parametrize(
    ("run", "first", "descends"),
    [
        ("a-retry-3", "a", True),
        ("a-retry-3", "a-retry-1", True),
        ("a-retry-1", "a-retry-3", False),
        ("a-retry-1", "b", False),
        ("a", "a", False),
    ],
)
def test_a_signature_for_a_run_counts_only_for_its_own_retries(run, first, descends):
    assert descends_from(run, first) == descends


@pytest.mark.parametrize("given", [None, "text", {"retry": 1}, {"retry": {"run": "b"}}])
def test_an_input_links_only_to_the_run_whose_retry_it_is(given):
    assert (link_in(given, "a-retry-1"), link_in({"retry": {"run": "a"}}, "a-retry-1").run) == (None, "a")


LOOP_OVER_LOOK = node("loop", "pay", each=True, tolerant=True, sources=("look",))


@pytest.mark.parametrize(
    ("from_step", "lapsed", "kept", "stale"),
    [
        (None, (), "look loop", ()),
        ("look", (), "loop", ("loop",)),
        ("loop", (), "look", ()),
        (None, ("loop",), "look", ()),
    ],
)
def test_a_finished_loop_of_writes_runs_again_only_over_the_same_list(from_step, lapsed, kept, stale):
    items = (
        finished(LOOP_OVER_LOOK).model_copy(update={"item": 0}),
        failed(LOOP_OVER_LOOK).model_copy(update={"item": 1}),
    )
    end = e.StepFinished(step="loop", outcome=Outcome(status="completed"))
    found = kept_of(state_of(revision(LOOK, LOOP_OVER_LOOK), finished(LOOK), *items, end), from_step, lapsed)
    assert (" ".join(step.node.id for step in found.steps), found.stale) == (kept, stale)
