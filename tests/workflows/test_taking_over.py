"""Whatever takes over from an attempt knows what it wrote, and makes none of it again."""

import asyncio
from datetime import datetime

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType, ResetReapplyExcludeType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

from jalon.activities import ToolContext, tool
from jalon.starter.testing import ScriptedModel, play
from tests.support.bank import plan, step, until
from tests.support.crews import Troupe, agent, call, crew, delegate, spawn, task

FREE = {"tier": "bounded_autonomous"}
PAY = call("pay", to="ann")
BROKEN = ValueError("the context is too long")
TEAM = crew({"boss": agent("pay", delegates=True), "clerk": agent("pay")}, {"t": task("boss")})
PASS, FAIL = {"corrections": []}, {"corrections": [{"kind": "tone", "description": "Too curt."}]}


@pytest.mark.parametrize("again", [{"amount": 1.0}, {"amount": "1"}, {}])
async def test_a_replan_reuses_a_write_however_it_spells_it(rehearse, bank, again):
    first = plan(step("p", "pay", to="ann", amount=1), step("f", "missing"))
    model = ScriptedModel(first, plan(step("again", "pay", to="ann", **again)), PASS)
    report = await (await (await rehearse(model=model)).start("Pay", planning="always", **FREE)).result()
    assert (report.steps["again"].reused, bank.paid) == (True, [("ann", 1)])


@pytest.mark.history("taking-over")
@pytest.mark.parametrize(
    ("boss", "clerk", "paid"),
    [
        ([delegate("clerk"), delegate("clerk"), "Done."], [PAY, BROKEN, PAY, "Paid."], 1),
        ([delegate("clerk"), PAY, "Done."], [PAY, BROKEN], 1),
        ([delegate("clerk"), PAY, PAY, PAY, "Done."], [PAY, PAY, BROKEN], 3),
        ([delegate("clerk"), delegate("clerk"), PAY, "Done."], [PAY, BROKEN, PAY, "Paid."], 2),
        ([*[delegate("clerk")] * 2, PAY, "Done."], [PAY, BROKEN, PAY, BROKEN], 1),
    ],
    ids=["delegating again", "paying itself", "one for one", "used up by a delegate", "given back by a delegate"],
)
async def test_what_a_failed_delegate_wrote_is_told_and_reused(rehearse, bank, boss, clerk, paid):
    model = Troupe(boss=boss, clerk=clerk)
    report = await (await (await rehearse(model=model)).crew(TEAM, **FREE)).result()
    assert (report.status, bank.paid) == ("completed", [("ann", 1)] * paid)
    assert 'pay({"to":"ann","amount":1})' in model.heard["boss"][1].replace(" ", "")


async def test_a_child_that_is_sent_back_reuses_what_its_delegate_wrote(rehearse, bank):
    model = Troupe(boss=[delegate("clerk"), "Done.", PAY, "Done now."], clerk=[PAY, "Paid."], critic=[PASS, FAIL, PASS])
    report = await (await (await rehearse(model=model)).crew(TEAM, **FREE)).result()
    assert (report.status, bank.paid) == ("completed", [("ann", 1)])


@pytest.mark.parametrize("lost", [False, True], ids=["that then ends", "of unknown outcome"])
async def test_the_write_of_a_delegate_that_is_terminated_is_not_made_again(rehearse, bank, client, lost):
    @tool
    async def pay(ctx: ToolContext, to: str) -> None:
        await bank.tools[3](ctx, to)
        if lost:
            raise ConnectionError("the reply was lost")

    # A child that dies is taken to have spent all of its share, so another holds a share for the boss to go on with.
    idler = ScriptedModel.calling(spawn("idler", wait_for_result=False))
    model = Troupe(
        boss=[idler, delegate("clerk", timeout=30), PAY, "Done."], clerk=PAY, idler=[call("echo", value="idle"), "Ok."]
    )
    team = crew(
        {"boss": agent("pay", "echo", "spawn_agent", delegates=True), "clerk": agent("pay")}, {"t": task("boss")}
    )
    bank.hold("ann", "idle")
    run = await (await rehearse(tools=[pay, bank.tools[0]], model=model)).crew(team, **FREE)
    await bank.reached["ann"].wait()
    await client.get_workflow_handle(f"{run.id}/1/2").terminate()
    bank.release()
    if lost:
        await until(run, lambda report: [gate.run for gate in report.gates] == [f"{run.id}/1"])
    report = await play(run, *[{"signal": "resolve", "outcome": "done"}] * lost)
    assert (report.status, bank.paid) == ("completed", [("ann", 1)])


async def test_a_model_may_ask_for_a_write_again_and_the_gate_says_that_it_is_another(rehearse, bank):
    run = await (await rehearse(model=ScriptedModel(PAY, PAY, "Done."))).start("Pay twice", planning="never")
    repeats = []
    while gate := await run.next_gate():
        repeats.append((gate.planned[0].repeats, len(gate.written)))
        await run.approve(gate.id)
    assert (repeats, len(bank.paid)) == ([(False, 0), (True, 1)], 2)


@pytest.mark.parametrize(("options", "repeats", "paid"), [({}, [False, True], 2), (FREE, [], 1)])
async def test_a_later_stage_gets_another_equal_write_only_from_a_person(rehearse, bank, options, repeats, paid):
    model = ScriptedModel(plan(step("a", "pay", to="ann"), continues=True), plan(step("b", "pay", to="ann")), PASS)
    run, flagged = await (await rehearse(model=model)).start("Pay twice", planning="always", **options), []
    while gate := await run.next_gate():
        flagged.append(gate.planned[0].repeats)
        await run.approve(gate.id)
    assert (flagged, len(bank.paid), len((await run.result()).warnings)) == (repeats, paid, 2 - paid)


async def test_a_parent_is_told_what_a_delegate_wrote_whatever_it_says(rehearse, bank):
    model = Troupe(boss=[delegate("clerk"), "Done."], clerk=[PAY, "Sorry, I could not finish."])
    await (await (await rehearse(model=model)).crew(TEAM, **FREE)).result()
    assert 'pay({"to":"ann","amount":1})' in model.heard["boss"][1].replace(" ", "")


@pytest.mark.parametrize(("again", "made"), [("2027-01-01T11:00:00+01:00", 1), ("2027-01-01T10:00:00+01:00", 2)])
async def test_one_moment_in_two_time_zones_is_one_write(rehearse, bank, again, made):
    booked = []

    @tool
    def book(at: datetime) -> None:
        booked.append(at)

    first = plan(step("a", "book", at="2027-01-01T10:00:00Z"), step("f", "missing", after=["a"]))
    model = ScriptedModel(first, plan(step("b", "book", at=again)), PASS)
    await play(await (await rehearse(tools=[book, *bank.tools], model=model)).start("Book", planning="always", **FREE))
    assert len(booked) == made


@pytest.mark.parametrize("task", [0, 1], ids=["before its gate", "at its gate"])
async def test_after_a_reset_a_gate_lists_what_has_been_written(rehearse, bank, client, task):
    run = await (await rehearse()).start(plan=plan(step("p", "pay", to="ann")))
    await run.next_gate()
    while "waiting" not in str(await (await client.get_workflow_handle(run.id).describe()).memo()):
        await asyncio.sleep(0.02)
    await play(run, "approve")
    events = (await client.get_workflow_handle(run.id).fetch_history()).events
    tasks = [each.event_id for each in events if each.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED]
    await client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace=client.namespace,
            workflow_execution=WorkflowExecution(workflow_id=run.id),
            workflow_task_finish_event_id=tasks[task],
            request_id="reset",
            reset_reapply_exclude_types=[ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL],
        )
    )
    (gate,) = await eventually_gates(run)
    assert ([write.args for write in gate.written], gate.planned[0].reused) == ([{"to": "ann", "amount": 1}], True)
    assert ((await play(run, "approve")).status, bank.paid) == ("completed", [("ann", 1)])


async def eventually_gates(run):
    """Until the new execution has written to the journal, the run's report is that of the old one."""
    while not (gates := (await run.report()).gates):
        await asyncio.sleep(0.02)
    return gates


async def test_a_done_that_cannot_be_recorded_leaves_the_write_unknown(rehearse, monkeypatch):
    calls = []

    @tool
    def pay(to: str) -> None:
        calls.append(to)
        raise ConnectionError("the reply was lost")

    paying = plan(step("p", "pay", to="ann"))
    jalon = await rehearse(tools=[pay], model=ScriptedModel(paying, paying))
    run = await jalon.start("Pay", planning="always")
    await run.approve((await run.next_gate()).id)
    gate = await run.next_gate()
    with monkeypatch.context() as broken:
        broken.setattr(jalon.store.claims, "record", lambda *_: 1 / 0)
        await run.resolve(gate.id, "done")
        again = await run.next_gate()
    assert (again.kind, "could not be recorded" in again.reason) == ("unknown_write", True)
    assert ((await play(run, {"signal": "resolve", "outcome": "done"})).status, calls) == ("completed", ["ann"])
