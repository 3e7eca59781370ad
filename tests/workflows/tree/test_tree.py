"""What a root does for the runs under it: steering, undoing, and outliving their deaths and false notes."""

import asyncio
from uuid import uuid4

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

from jalon.activities import tool
from jalon.core.tree.signals import TREE_SIGNAL
from jalon.starter.testing import play
from tests.support.bank import until
from tests.support.crews import Troupe, agent, call, crew, delegate, statuses, task, tree

FREE = {"tier": "long_autonomous"}
PAIR = {"a": agent("pay", delegates=True), "b": agent("echo", "pay")}


async def test_pause_and_guidance_reach_a_grandchild_and_the_tasks_that_start_later(rehearse, bank):
    bank.hold("held")
    model = Troupe(a=[delegate("b"), "a done"], b=[call("echo", value="held"), "b done"])
    jalon = await rehearse(model=model)
    run = await jalon.crew(crew(PAIR, {"one": task("a"), "two": task("b")}))
    await bank.reached["held"].wait()
    await run.pause()
    grandchild = jalon.get(f"{run.id}/1/1")
    await until(grandchild, lambda report: report.status == "paused")
    bank.release()
    await until(grandchild, lambda report: report.steps["turn1-1"].status == "completed")
    assert len(model.heard["b"]) == 1
    await run.resume("be quick")
    assert (await run.result()).status == "completed"
    assert ["be quick" in prompt for prompt in (*model.heard["b"], *model.heard["a"])] == [
        False,
        True,
        True,
        False,
        True,
    ]


@pytest.mark.history("crew")
async def test_a_cancel_lets_a_grandchild_finish_its_write_and_undoes_the_tree_newest_first(rehearse, bank):
    bank.hold("third")
    model = Troupe(
        a=[call("pay", to="second"), delegate("b")], b=[call("pay", to="first"), "ok", call("pay", to="third")]
    )
    run = await (await rehearse(model=model)).crew(crew(PAIR, {"one": task("b"), "two": task("a")}, **FREE))
    await bank.reached["third"].wait()
    assert (await run.cancel(undo=True)).status == "accepted"
    bank.release()
    report = await run.result()
    assert (report.status, statuses(report)) == ("cancelled", {"one": "completed", "two": "cancelled"})
    assert (len(bank.paid), bank.undone) == (3, ["third", "second", "first"])
    assert [write.run.removeprefix(run.id) for write in report.undo.undone] == ["/2/1", "/2", "/1"]


async def test_a_grandchild_asks_its_question_and_has_its_doubt_resolved_at_the_root(rehearse):
    @tool
    def send() -> str:
        raise ConnectionError("the line dropped")

    model = Troupe(a=[delegate("b"), "a done"], b=[call("ask_user", question="Now?"), call("send"), "b done"])
    pair = crew({"a": agent(delegates=True), "b": agent("ask_user", "send")}, {"t": task("a")})
    run = await (await rehearse(model=model, tools=[send])).crew(pair)
    answers = (
        {"signal": "answer", "text": "At once"},
        "approve",
        {"signal": "resolve", "outcome": "done", "output": "sent"},
    )
    assert (await play(run, *answers)).result == "a done"
    assert model.heard["b"][-1].split()[-3:] == ["At", "once", "sent"]


@pytest.mark.parametrize("ended", [True, False])
async def test_a_reset_of_the_root_repeats_no_write_of_its_tree(rehearse, bank, client, ended):
    def b(prompt):
        return "done" if "held" in prompt else call("echo", value="held") if "amount" in prompt else call("pay", to="x")

    bank.hold("held")
    jalon = await rehearse(model=Troupe(b=b))
    run = await jalon.crew(crew(PAIR, {"t": task("b")}, **FREE))
    await bank.reached["held"].wait()
    if ended:
        bank.release()
        await run.result()
    events = (await client.get_workflow_handle(run.id).fetch_history()).events
    await client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace=client.namespace,
            workflow_execution=WorkflowExecution(workflow_id=run.id),
            workflow_task_finish_event_id=next(
                e.event_id for e in events if e.HasField("workflow_task_completed_event_attributes")
            ),
            request_id=uuid4().hex,
        )
    )
    if not ended:
        await until(jalon.get(f"{run.id}/1"), lambda report: report.decisions)  # the old child is told to stop
    bank.release()
    report = await run.result()
    assert (report.reason, report.result, bank.paid) == (None, "done", [("x", 1)])


async def test_a_gate_of_a_child_expires_at_the_root(rehearse, bank):
    run = await (await rehearse(model=Troupe(b=call("pay", to="x")))).crew(
        crew(PAIR, {"t": task("b")}, gateTimeout=0.3)
    )
    report = await run.result()
    assert (report.status, tree(report), report.decisions, bank.paid) == ("expired", [("/1", "b", "cancelled")], (), [])


async def test_a_dead_child_is_charged_its_lease_and_its_tree_keeps_no_gate(rehearse, client):
    model = Troupe(a=delegate("b"), b=call("pay", to="x"))
    run = await (await rehearse(model=model)).crew(crew(PAIR, {"t": task("a")}, budget={"toolCalls": 9}))
    await run.next_gate()
    await client.get_workflow_handle(f"{run.id}/1").terminate()
    report = await run.result()
    assert (report.status, report.gates, report.metadata["budget_tool_calls"]) == ("failed", (), "9/9")
    assert tree(report) == [("/1", "a", "failed"), ("/1/1", "b", "failed")]


async def test_a_child_that_dies_writing_gives_up_the_lock_once_its_write_is_settled(rehearse, bank, client):
    bank.hold("x", "read")
    model = Troupe(a=call("pay", to="x"), b=[call("echo", value="read"), call("pay", to="y"), "done"])
    both = crew(PAIR, {"one": task("a"), "two": task("b")}, process="parallel", onFailure="undo", **FREE)
    run = await (await rehearse(model=model)).crew(both)
    await asyncio.gather(bank.reached["x"].wait(), bank.reached["read"].wait())
    await client.get_workflow_handle(f"{run.id}/1").terminate()
    bank.release("read")
    await until(run, lambda report: report.tasks["one"].status == "failed")
    bank.release()
    report = await run.result()
    assert (statuses(report), bank.paid) == ({"one": "failed", "two": "completed"}, [("x", 1), ("y", 1)])
    assert bank.undone == ["y", "x"]


async def test_a_crew_and_its_children_continue_as_new_with_their_gates_and_totals(impatient, rehearse, bank):
    model = Troupe(a=[delegate("b"), "a done"], b=[call("echo", value=1), call("pay", to="x"), "b done"])
    jalon = await rehearse(client=impatient, model=model)
    run = await jalon.crew(crew(PAIR, {"one": task("a", humanInput=True), "two": task("b", "one")}))
    report = await play(run, "approve", "approve")
    assert (report.result, report.metadata["budget_tool_calls"], bank.paid) == ("b done", "3/50", [("x", 1)])
    for name in (run.id, f"{run.id}/1", f"{run.id}/1/1"):
        first = (await impatient.get_workflow_handle(name).fetch_history()).events[0]
        assert first.workflow_execution_started_event_attributes.continued_execution_run_id


async def test_malformed_and_forged_notes_are_refused_and_recorded(rehearse, bank, client):
    jalon = await rehearse(model=Troupe(b=[call("pay", to="x"), "done"]))
    run = await jalon.crew(crew(PAIR, {"t": task("b")}))
    gate, child = await run.next_gate(), f"{run.id}/1"
    origin = (await client.get_workflow_handle(run.id).describe()).run_id

    def note(sender, origin=origin, **body):
        return [{"origin": origin, "sender": sender, "id": "1", "body": body}]

    approval = {"signal": "approve", "gate": gate.id}
    unshowable = {
        "id": "g",
        "kind": "plan",
        "run": child,
        "place": "",
        "layout": {"digest": "", "size": 1, "inline": True},
    }
    to_root = [
        [],
        ["text", 2],
        note("stranger", kind="join"),
        note(child, origin="another", kind="join"),
        note(child, kind="share", event={"type": "child_ended", "child": child, "status": "completed"}),
        note(child, kind="share", event={"type": "gate_opened", "gate": unshowable}),
        note(child, kind="reply", events=[{"type": "decided", "decision": approval}]),
    ]
    to_child = [[1], note("stranger", kind="decide", decision=approval)]
    for target, notes in ((run.id, to_root), (child, to_child)):
        for arguments in notes:
            await client.get_workflow_handle(target).signal(TREE_SIGNAL, args=arguments)
        report = await until(jalon.get(target), lambda report, notes=notes: len(report.decisions) == len(notes))
        assert ({receipt.status for receipt in report.decisions}, len(report.gates), bank.paid) == ({"refused"}, 1, [])
    await run.approve(gate.id)
    assert (await run.result()).result == "done"
