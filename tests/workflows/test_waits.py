"""Sleeping, waiting for events and polling, on a real server."""

import re

import pytest

from jalon.activities import ToolError, tool
from jalon.core.base.errors import JalonError
from jalon.starter.cli.views.runs import listings_view, report_view
from jalon.starter.testing import ScriptedModel, play
from tests.support.bank import plan, step, until
from tests.support.crews import Troupe, agent, call, crew, task
from tests.support.processes import eventually

FREE = {"tier": "long_autonomous"}
HOOK = step("hook", "wait_for_event", name="paid")


def granted(*tools, **more):
    return {"default": {"tools": ["echo", "pay", "sleep", "wait_for_event", *tools], **FREE, **more}}


def prober(*answers):
    """A read that gives, or raises, each of these in turn, and the last ever after."""
    answers, reads = list(answers), []

    @tool(read_only=True)
    async def probe(name: str = "") -> dict:
        reads.append(name)
        if isinstance(answer := answers.pop(0) if len(answers) > 1 else answers[0], Exception):
            raise answer
        return {"state": answer}

    return probe, reads


def poll(**keys):
    return step("up", "probe") | {"until": "output.state == 'up'", "every": 1} | keys


async def waiting(run):
    return await until(run, lambda report: report.waits)


@pytest.mark.history("waits")
async def test_an_early_event_is_kept_a_repeat_counts_once_and_waiting_costs_no_time(rehearse, bank):
    bank.hold("first")
    steps = [
        step("first", "echo", value="first"),
        step("nap", "sleep", duration=0.2, after=["first"]),
        HOOK | {"depends_on": ["nap"]},
        step("again", "wait_for_event", name="paid", timeout=0.2, on_error="continue", after=["hook"]),
        step("pay", "pay", to="{{hook.to}}", when="again.error"),
    ]
    run = await (await rehearse(agents=granted())).start(plan=plan(*steps))
    receipts = [await run.send("paid", {"to": to}, id="one") for to in ("ann", "bob")]
    assert [(each.status, bool(each.reason)) for each in receipts] == [("accepted", False), ("accepted", True)]
    bank.release()
    report = await play(run)
    assert (report.status, bank.paid, report.waits) == ("completed", [("ann", 1)], ())
    assert report.steps["again"].error == 'timed out: the event "paid" did not come'
    assert [report.steps[name].seconds for name in ("nap", "hook", "again")] == [0, 0, 0]
    assert (await run.send("paid")).status == "ended"


async def test_a_wait_shows_in_every_view_and_a_cancel_ends_it(rehearse, client):
    jalon = await rehearse(agents=granted())
    run = await jalon.start(plan=plan(HOOK, step("nap", "sleep", duration="3 days")))
    report = await until(run, lambda report: len(report.waits) == 2)
    shown = "\n".join(row.plain for row in (*report_view(report), *listings_view(await jalon.list())))
    for words in ('waits for the event "paid"', "sleeps until", f"jalon send {run.id} paid"):
        assert words in shown
    assert re.search(r'running \(.*event "paid"', shown)  # either wait may have begun first

    async def memo():
        waits = (await (await client.get_workflow_handle(run.id).describe()).memo_value("jalon"))["waits"]
        return len(waits) == 2 and waits

    assert "sleep" in [wait["kind"] for wait in await eventually(memo)]
    with pytest.raises(JalonError, match="over 32 KB"):
        await run.send("paid", "x" * 40_000)
    await run.cancel()
    report = await run.result()
    assert (report.waits, {each.status for each in report.steps.values()}) == ((), {"cancelled"})


async def test_a_paused_run_keeps_its_event_and_goes_on_when_it_is_resumed(rehearse):
    run = await (await rehearse(agents=granted())).start(plan=plan(HOOK))
    await waiting(run)
    await run.pause()
    await run.send("paid", 7)
    assert (await run.report()).steps["hook"].status == "running"
    await run.resume()
    assert (await run.result()).result == 7


async def test_waits_keep_their_deadlines_and_events_when_the_run_continues_as_new(impatient, rehearse, bank):
    probe, _ = prober("down")
    jalon = await rehearse(client=impatient, tools=[probe, *bank.tools], agents=granted("probe"))
    steps = [step("hook", "wait_for_event", name="paid", timeout="1h"), step("nap", "sleep", duration="1h"), poll()]
    run = await jalon.start(plan=plan(*steps, step("later", "wait_for_event", name="other", when="hook")))
    before = await until(run, lambda report: len(report.waits) == 3)
    handle, executions = impatient.get_workflow_handle(run.id), set()
    while len(executions) < 3:
        await run.send("other", "x" * 2_000)
        executions.add((await handle.describe()).run_id)
    assert (await run.report()).waits == before.waits
    await run.send("paid", 7)
    report = await until(run, lambda report: report.steps["hook"].output)
    assert (report.steps["hook"].output, report.budget["tool_calls"].used, len(report.waits)) == (7, 3, 2)
    await run.cancel()
    assert (await run.result()).status == "cancelled"


@pytest.mark.history("poll")
async def test_a_poll_outlasts_errors_and_its_reads_add_nothing_to_the_history(rehearse, bank, client):
    lengths = []
    for answers in (["down"], [ConnectionError(), ToolError("busy", retry=True), "down"]):
        probe, reads = prober(*answers, "up")
        run = await (await rehearse(tools=[probe])).start(plan=plan(poll()), **FREE)
        report = await play(run)
        assert (report.result, len(reads), report.budget["tool_calls"].used) == ({"state": "up"}, len(answers) + 1, 1)
        history = await client.get_workflow_handle(run.id).fetch_history()
        scheduled = [each.activity_task_scheduled_event_attributes.activity_type.name for each in history.events]
        lengths.append(
            (
                scheduled.count("jalon.poll"),
                sum(each.HasField("marker_recorded_event_attributes") for each in history.events),
            )
        )
    assert lengths[0] == lengths[1] and lengths[0][0] == 1


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ("down", """timed out before output.state == 'up' held: the last read gave {"state":"down"}"""),
        (ToolError("no"), "no"),
    ],
)
async def test_a_poll_fails_when_its_time_is_up_or_its_tool_refuses(rehearse, answer, error):
    run = await (await rehearse(tools=[prober(answer)[0]])).start(plan=plan(poll(every="1h", timeout=1)), **FREE)
    report = await play(run)
    assert (report.status, report.steps["up"].error, report.waits) == ("failed", error, ())


async def test_a_pause_takes_a_poll_back_and_each_item_has_its_own_condition(rehearse, client):
    probe, reads = prober("down", "up")
    each = poll(for_each=["up"], until="output.state == item", every="1h")
    run = await (await rehearse(tools=[probe])).start(plan=plan(each), **FREE)

    async def pending():
        return (await client.get_workflow_handle(run.id).describe()).raw_description.pending_activities

    async def is_between_reads():
        return any(activity.attempt > 1 for activity in await pending())

    await eventually(is_between_reads)
    await run.pause()
    while any(activity.activity_type.name == "jalon.poll" for activity in await pending()):
        pass
    assert len(reads) == 1
    await run.resume()
    assert (await run.result()).result == [{"state": "up"}]


async def test_a_write_that_an_event_chose_needs_a_person_under_a_policy(rehearse, bank):
    probe, _ = prober("up")
    jalon = await rehearse(tools=[probe, *bank.tools], agents=granted("probe"), policy={"untrusted": "ask"})
    run = await jalon.start(plan=plan(poll(), HOOK, step("pay", "pay", to="{{hook.to}}")))
    await run.send("paid", {"to": "eve"})
    (shown,) = (await run.next_gate()).planned
    assert (shown.untrusted, shown.origins["to"]) == (("to",), "the event that step hook waited for")
    await play(run, "reject")
    assert bank.paid == []


async def test_a_planner_uses_all_three_and_hears_of_polls_only_if_it_has_sleep(rehearse, bank):
    draft = plan(step("nap", "sleep", duration="0.1s"), poll(every="1s"), HOOK)
    model = ScriptedModel(draft, plan(step("one", "probe")))
    agents = {"waits": granted("probe", tier="assisted")["default"], "plain": {}}
    jalon = await rehearse(tools=[prober("up")[0], *bank.tools], agents=agents, model=model)
    run = await jalon.start("Wait", agent="waits", planning="always", gate="first_write")
    await run.send("paid", "at last")
    assert (await play(run)).result == "at last"
    await play(await jalon.start("Look", agent="plain", planning="always", gate="first_write"))
    assert [('"until"' in prompt, "wait_for_event" in prompt) for prompt in model.prompts] == [
        (True,) * 2,
        (False,) * 2,
    ]


async def test_a_users_own_sleep_is_still_theirs(rehearse):
    @tool(read_only=True)
    def sleep(duration: str) -> str:
        return f"slept {duration}"

    run = await (await rehearse(tools=[sleep])).start(plan=plan(step("nap", "sleep", duration="well")), **FREE)
    assert (await play(run)).result == "slept well"


async def test_a_crew_hands_events_to_the_agents_that_wait_for_them(rehearse):
    model = Troupe(a=[call("wait_for_event", name="paid"), "one", call("wait_for_event", name="paid"), "two"])
    jalon = await rehearse(model=model)
    run = await jalon.crew(crew({"a": agent("wait_for_event")}, {"x": task("a"), "y": task("a", "x")}, **FREE))
    assert (await waiting(run)).waits[0].run == f"{run.id}/1"
    await run.pause()
    await run.send("paid", "invoice 17")
    await run.send("paid", "invoice 18")
    await run.resume()
    report = await play(run)
    assert (report.status, report.waits) == ("completed", ())
    assert "invoice 17" in model.heard["a"][1] and "invoice 18" in model.heard["a"][3]


async def test_a_bad_duration_in_an_input_is_found_before_any_write(rehearse, bank):
    jalon = await rehearse(agents=granted())
    steps = plan(step("pay", "pay", to="ann"), step("nap", "sleep", after=["pay"], duration="{{input.pause}}"))
    report = await (await jalon.start(plan=steps, inputs={"pause": "1h30m"})).result()
    assert ("is not a duration" in report.reason, bank.paid) == (True, [])
