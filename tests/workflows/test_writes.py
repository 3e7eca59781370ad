"""Writes whose outcome is in doubt, and undoing those that were made."""

import asyncio
from uuid import uuid4

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

from jalon.activities import ToolContext, ToolError, tool
from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel, play
from jalon.worker import JalonPlugin
from tests.support.bank import plan, step, until

FREE = {"tier": "long_autonomous"}
SEND = plan(step("send", "send", to="ann"), step("then", "echo", value="{{send}}"))


def sender(*, before=(), after=(), **options):
    """A write whose attempts raise these errors before, or after, taking effect."""
    before, after, effects, keys = list(before), list(after), [], []

    @tool(**options)
    def send(ctx: ToolContext, to: str) -> str:
        keys.append(ctx.idempotency_key)
        if before:
            raise before.pop(0)
        effects.append(to)
        if after:
            raise after.pop(0)
        return "sent"

    return send, effects, keys


@pytest.mark.history("unknown-write")
async def test_an_unknown_outcome_waits_for_a_person_and_never_replans(rehearse, bank):
    send, effects, _ = sender(after=[ConnectionError("reset")])
    model = ScriptedModel({"corrections": []})
    run = await (await rehearse(tools=[send, *bank.tools], model=model)).start(plan=SEND, replan=True, **FREE)
    gate = await run.next_gate()
    assert (gate.kind, gate.calls[0].args) == ("unknown_write", {"to": "ann"}) and "reset" in gate.reason
    assert (await run.approve(gate.id)).status == "refused"
    report = await play(run, {"signal": "resolve", "outcome": "done", "output": "seen"})
    assert (report.result, report.revision, effects) == ("seen", 1, ["ann"])


async def test_a_write_that_a_person_says_did_not_happen_is_made(rehearse, bank):
    send, effects, _ = sender(before=[OSError()])
    run = await (await rehearse(tools=[send, *bank.tools])).start(plan=SEND, **FREE)
    report = await play(run, {"signal": "resolve", "outcome": "not-done"})
    assert (report.result, effects, report.budget["tool_calls"].used) == ("sent", ["ann"], 2)


async def test_an_idempotent_write_is_tried_again_with_the_same_key(rehearse, bank):
    send, _, keys = sender(after=[OSError()], idempotent=True)
    report = await play(await (await rehearse(tools=[send, *bank.tools])).start(plan=SEND, **FREE))
    assert (report.result, len(keys), len(set(keys))) == ("sent", 2, 1)


@pytest.mark.history("checked-write")
async def test_a_check_settles_a_write_either_way(rehearse, bank):
    send, effects, keys = sender(before=[OSError()], after=[OSError()])
    send.check(lambda to: "found" if to in effects else None)
    report = await play(await (await rehearse(tools=[send, *bank.tools])).start(plan=SEND, **FREE))
    assert (report.result, effects, len(keys)) == ("found", ["ann"], 2)


async def test_a_tool_error_fails_the_step_unless_it_asks_for_another_try(rehearse, bank):
    send, effects, keys = sender(before=[ToolError("busy", retry=True), ToolError("closed")])
    report = await play(await (await rehearse(tools=[send, *bank.tools])).start(plan=SEND, **FREE))
    assert (report.steps["send"].error, effects, len(keys)) == ("closed", [], 2)


@pytest.mark.history("late-write")
async def test_a_write_past_its_timeout_is_not_repeated_and_its_gate_closes_when_it_ends(rehearse, bank):
    finish, effects = asyncio.Event(), []

    @tool(timeout=0.05)
    async def send(to: str) -> str:
        await finish.wait()
        effects.append(to)
        return "late"

    send.check(lambda: None)  # it finds nothing, which proves nothing while the attempt goes on
    run = await (await rehearse(tools=[send, *bank.tools])).start(plan=SEND, **FREE)
    assert (await run.next_gate()).kind == "unknown_write"
    finish.set()
    report = await run.result()
    assert (report.result, report.decisions, effects) == ("late", (), ["ann"])


async def test_a_precondition_is_tested_after_the_approval(rehearse, bank):
    (send, effects, _), world = sender(), {"open": True}
    send.precondition(lambda: None if world["open"] else "the order has shipped")
    run = await (await rehearse(tools=[send, *bank.tools])).start(plan=SEND)
    await run.next_gate()
    world["open"] = False
    report = await play(run, "approve")
    assert (report.steps["send"].error, effects) == ("its precondition refused: the order has shipped", [])


async def test_a_run_waits_for_its_own_store_and_calls_no_tool_that_has_changed(client, bank, tmp_path):
    @tool
    def pay(to: str, fee: int = 9) -> None:
        bank.paid.append(to)

    first = JalonPlugin(tools=bank.tools, home=tmp_path / "one")
    jalon = Jalon(client, uuid4().hex, store=first.store)
    async with jalon.worker(first):
        run = await jalon.start(plan=plan(step("a", "pay", to="ann")))
        gate = await run.next_gate()
    async with jalon.worker(JalonPlugin(tools=bank.tools, home=tmp_path / "two")):
        await client.get_workflow_handle(run.id).signal("approve", {"gate": gate.id})
        assert first.store.id in (await until(run, lambda report: report.notice)).notice
    async with jalon.worker(JalonPlugin(tools=[pay], home=tmp_path / "one")):
        report = await run.result()
    assert "has changed since this run started" in report.reason and bank.paid == []


@pytest.mark.history("undo")
async def test_cancelling_waits_for_the_write_in_flight_and_undoes_newest_first(rehearse, bank):
    bank.hold("cy")
    steps = [step(name, "pay", to=name) for name in ("ann", "keeper", "cy", "dee")]
    run = await (await rehearse()).start(plan=plan(step("far", "wire", to="far"), *steps), **FREE)
    await run.approve((await run.next_gate()).id)
    await bank.reached["cy"].wait()
    await run.cancel(undo=True)
    assert not (await run.report()).ended
    bank.release()
    report = await run.result()
    assert (report.status, report.steps["cy"].status, bank.undone) == ("cancelled", "completed", ["cy", "ann"])
    assert [[each.step for each in kind] for _, kind in report.undo] == [["cy", "ann"], ["far"], ["keeper"]]
    assert report.undo.failed[0].error == "it has been spent"


async def test_on_failure_undo_restores_files(rehearse, tmp_path):
    (tmp_path / "a.txt").write_text("old")
    jalon = await rehearse(workspace=tmp_path, agents={"a": {"tools": ["file_write", "file_edit", "missing"]}})
    steps = [step(name, "file_write", path=f"{name}.txt", content="new") for name in "ab"]
    report = await play(await jalon.start(plan=plan(*steps, step("c", "missing"), on_failure="undo"), **FREE))
    assert (report.status, len(report.undo.undone)) == ("failed", 2)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}


async def resets(client, run):
    """Resets an ended run to its second workflow task, and then to its first. Gives the report of each."""
    history = await client.get_workflow_handle(run.id).fetch_history()
    first, second, *_ = (
        e.event_id for e in history.events if e.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
    )
    for point in second, first:
        await client.workflow_service.reset_workflow_execution(
            ResetWorkflowExecutionRequest(
                namespace=client.namespace,
                workflow_execution=WorkflowExecution(workflow_id=run.id),
                workflow_task_finish_event_id=point,
                request_id=uuid4().hex,
            )
        )
        yield await run.result()


async def test_a_reset_repeats_no_write_and_the_journal_goes_on(rehearse, bank, client):
    jalon = await rehearse()
    run = await jalon.start(plan=plan(step("a", "pay", to="ann"), step("b", "pay", to="{{a.to}}")), **FREE)
    await run.result()
    assert [report.result async for report in resets(client, run)] == [{"to": "ann", "amount": 1}] * 2
    journal = jalon.store.journal
    assert (bank.paid, [entry.event["type"] for entry in journal.entries(run.id)].count("reset")) == (
        [("ann", 1)] * 2,
        2,
    )
    assert journal.verify(run.id, jalon.store.keys.trusted()).ok


async def test_a_reset_does_not_take_a_write_that_was_undone_for_done(rehearse, bank, client):
    steps = [step("a", "pay", to="ann"), step("b", "missing")]
    run = await (await rehearse()).start(plan=plan(*steps, on_failure="undo"), **FREE)
    await run.result()
    *_, last = [report async for report in resets(client, run)]
    assert (last.steps["a"].status, bank.paid, bank.undone) == ("failed", [("ann", 1)], ["ann"])
    assert "undone before a reset" in last.reason


async def test_an_approval_is_in_the_journal_before_the_write_that_it_allows(rehearse):
    @tool
    def look(ctx: ToolContext) -> list[str]:
        return [event["type"] for event in jalon.store.journal.events(ctx.run_id)]

    jalon = await rehearse(tools=[look])
    report = await play(await jalon.start(plan=plan(step("a", "look"))), "approve")
    assert report.result[-3:] == ["decided", "approved", "step_started"]


async def test_cancelling_at_an_unknown_write_reports_it_as_not_undone(rehearse):
    send, _, _ = sender(after=[OSError()])
    each = step("send", "send", to="{{item}}", for_each=["ann", "bob"])
    run = await (await rehearse(tools=[send])).start(plan=plan(each), **FREE)
    await run.next_gate()
    await run.cancel(undo=True)
    report = await run.result()
    assert ([write.step for write in report.undo.failed], report.gates) == (["send[0]"], ())
