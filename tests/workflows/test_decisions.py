"""What people tell a run, in time or not, well formed or not."""

import asyncio
import json

import pytest
from temporalio.client import WorkflowExecutionStatus

from jalon.starter import Jalon
from jalon.starter.programs import temporal_binary
from jalon.starter.testing import ScriptedModel, play
from tests.support.bank import plan, step, until

PAY = plan(step("pay", "pay", to="ann"))


def refusals(report):
    return [receipt.reason for receipt in report.decisions if receipt.status == "refused"]


async def test_a_rejection_without_feedback_ends_the_run(rehearse, bank):
    run = await (await rehearse(model=ScriptedModel())).start(plan=PAY)
    report = await play(run, {"signal": "reject", "by": "bea"})
    assert (report.status, report.reason, bank.paid) == ("rejected", "the plan was rejected by bea", [])
    assert (await run.approve()).status == "ended"


async def test_with_no_model_feedback_replans_nothing_and_guidance_is_refused(rehearse):
    run = await (await rehearse()).start(plan=PAY)
    await run.next_gate()
    await run.pause()
    assert "needs a model" in (await run.resume("pay less")).reason
    await run.resume()
    assert (await play(run, {"signal": "reject", "feedback": "less"})).status == "rejected"


@pytest.mark.history("edit")
async def test_a_bad_edit_leaves_the_gate_open_and_a_good_one_runs(rehearse, bank):
    run = await (await rehearse()).start(plan=PAY)
    gate = await run.next_gate()
    refused = await run.edit(gate.id, "steps:\n  - {id: pay, tool: pey}\n")
    assert refused.status == "refused" and 'did you mean "pay"' in refused.reason
    assert (await run.report()).gates == (gate,)
    report = await play(run, {"signal": "edit", "plan": plan(step("pay", "pay", to="bob"))})
    assert (report.revision, bank.paid) == (2, [("bob", 1)])


@pytest.mark.history("refusals")
async def test_a_decision_sent_early_twice_or_malformed_is_refused_and_the_plan_runs_once(rehearse, bank, temporal):
    bank.hold("first", "ann")
    jalon = await rehearse()
    run = await jalon.start(plan=plan(step("a", "echo", value="first"), *PAY["steps"]), gate="first_write")
    handle = jalon.client.get_workflow_handle(run.id)

    async def typed(name, *inputs):
        flags = [f"--address={temporal.address}", f"--workflow-id={run.id}", f"--name={name}"]
        command = [temporal_binary(), "workflow", "signal", *flags, *(f"--input={each}" for each in inputs)]
        assert await (await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.DEVNULL)).wait() == 0

    await bank.reached["first"].wait()
    assert "no gate is open" in (await run.approve()).reason
    bank.release("first")
    approval = {"gate": (await run.next_gate()).id, "id": "one"}
    await typed("approve")
    await typed("aprove", json.dumps(approval["gate"]))
    for arguments in ["yes"], [{"gate": 7}], [{"gate": approval["gate"]}, 2], [b"\xff"]:
        await handle.signal("approve", args=arguments)
    await handle.signal("answer", {"gate": approval["gate"], "text": "yes"})
    await typed("approve", json.dumps(approval))
    await handle.signal("approve", approval)
    await handle.signal("reject", {"gate": approval["gate"]})
    await until(run, lambda report: len(report.decisions) == 11)
    bank.release()

    report = await run.result()
    expected = ["no gate", "malformed", 'mean "approve"', *["malformed"] * 4, "kind plan", "received", "was already"]
    assert [word in reason for word, reason in zip(expected, refusals(report), strict=True)] == [True] * 10
    assert (report.status, bank.paid) == ("completed", [("ann", 1)])


async def test_an_approval_of_an_older_revision_is_refused(rehearse, bank):
    run = await (await rehearse(model=ScriptedModel(plan(step("less", "pay", to="bob"))))).start(plan=PAY)
    old = await run.next_gate()
    await run.reject(old.id, "pay bob instead")
    new = await run.next_gate()
    assert new.changes == ("added less (pay)", "removed pay (pay)") and "pay bob instead" in new.reason
    assert f"was already answered with reject; open now: {new.id}" in (await run.approve(old.id)).reason
    await play(run, "approve")
    assert bank.paid == [("bob", 1)]


async def test_a_paused_run_starts_nothing_until_it_is_resumed(rehearse, bank):
    bank.hold("ann")
    run = await (await rehearse()).start(plan=plan(step("a", "pay", to="ann"), step("b", "pay", to="bob")))
    await run.approve((await run.next_gate()).id)
    await bank.reached["ann"].wait()
    await run.pause()
    bank.release()
    report = await until(run, lambda report: report.steps["a"].status == "completed")
    assert (report.status, report.steps["b"].status) == ("paused", "pending")
    await run.resume()
    assert (await run.result()).status == "completed"


@pytest.mark.history("expired")
async def test_a_gate_expires(rehearse, bank):
    report = await (await (await rehearse()).start(plan=PAY, gate_timeout=0.05)).result()
    assert (report.status, report.gates, bank.paid) == ("expired", (), [])


async def test_a_confirm_tool_waits_at_every_tier_and_rejecting_it_fails_the_step(rehearse, bank):
    steps = [step("a", "echo", value="ann"), step("b", "wire", to="{{a}}")]
    run = await (await rehearse()).start(plan=plan(*steps), tier="long_autonomous")
    gate = await run.next_gate()
    assert (gate.kind, gate.calls[0].args, gate.no_undo) == ("confirm", {"to": "ann", "amount": 1}, ("wire",))
    report = await play(run, {"signal": "reject", "feedback": "too far"})
    assert (report.status, report.steps["b"].error, bank.paid) == ("failed", "rejected: too far", [])


@pytest.mark.history("cancelled")
async def test_cancelling_abandons_a_read(rehearse, bank):
    bank.hold("slow")
    run = await (await rehearse()).start(plan=plan(step("a", "echo", value="slow")), tier="long_autonomous")
    await bank.reached["slow"].wait()
    await run.cancel(by="bea")
    report = await run.result()
    assert (report.status, report.reason, report.steps["a"].status) == ("cancelled", "cancelled by bea", "cancelled")


async def test_temporals_own_cancel_and_terminate_show_in_the_report(rehearse, client):
    jalon = await rehearse()
    cancelled, terminated = [await jalon.start(plan=PAY) for _ in range(2)]
    await asyncio.gather(cancelled.next_gate(), terminated.next_gate())
    await client.get_workflow_handle(cancelled.id).cancel()
    await client.get_workflow_handle(terminated.id).terminate(reason="tidying up")
    assert (await cancelled.result()).status == "cancelled"
    assert (await client.get_workflow_handle(cancelled.id).describe()).status == WorkflowExecutionStatus.CANCELED
    report = await terminated.report()
    assert (report.status, report.gates) == ("failed", ()) and "tidying up" in report.reason
    while not (listed := await jalon.list("failed")):
        await asyncio.sleep(0.05)  # Temporal's list lags behind its runs
    assert ([(each.id, each.gates) for each in listed], await jalon.list("waiting")) == ([(terminated.id, ())], [])


async def test_a_client_with_no_store_can_follow_and_decide(rehearse, client):
    bare = Jalon(client, (await rehearse()).task_queue)
    run = await bare.start(plan=PAY | {"goal": bare.task_queue})
    await run.next_gate()
    while not (listed := [each for each in await bare.list("waiting") if each.id == run.id]):
        await asyncio.sleep(0.05)  # Temporal's list lags behind its runs
    assert (listed[0].request, listed[0].gates) == (bare.task_queue, ("plan",))
    assert (await play(run, "approve")).result == {"to": "ann", "amount": 1}


async def test_an_edit_cannot_change_how_the_run_was_started(rehearse):
    run = await (await rehearse()).start(plan=PAY)
    receipt = await run.edit((await run.next_gate()).id, PAY | {"on_failure": "undo"})
    assert receipt.status == "refused" and "`on_failure` was fixed" in receipt.reason


async def test_with_no_worker_a_decision_is_pending_and_the_report_says_why(client):
    jalon = Jalon(client, "nobody-polls-this")
    run = await jalon.start(plan=PAY)
    receipt, report = await asyncio.gather(run.cancel(), run.report())
    assert (await jalon.has_worker(), receipt.status) == (False, "pending")
    assert "jalon worker" in report.notice
