"""A retry goes on from where an ended run stopped."""

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.service import RPCError

from jalon.activities import ToolContext, ToolError, tool
from jalon.core.base.errors import JalonError
from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel, play
from tests.support.approvers import POLICY, Office
from tests.support.bank import plan, step
from tests.support.crews import Troupe, agent, call, crew, statuses, task
from tests.support.processes import eventually
from tests.workflows.test_writes import sender

FREE = {"tier": "long_autonomous"}
PASS = {"corrections": []}
calling = ScriptedModel.calling


def breaking(times=1):
    """A write that fails so many times."""
    return sender(before=[ToolError("bug")] * times)[:2]


def chain(*steps):
    return [each | {"depends_on": [steps[n - 1]["id"]] if n else []} for n, each in enumerate(steps)]


STEPS = chain(
    step("look", "echo", value="ann"), step("pay", "pay", to="{{look}}"), step("send", "send", to="{{pay.to}}")
)


async def failed(run, *answers):
    report = await play(run, *answers)
    assert report.status != "completed"
    return run


@pytest.mark.history("retry")
async def test_finished_steps_are_kept_and_what_remains_is_gated_afresh(rehearse, bank):
    send, effects = breaking()
    jalon = await rehearse(tools=[send, *bank.tools])
    first = await failed(await jalon.start(plan=plan(*STEPS), id=f"job-{jalon.task_queue}"), "approve")
    again = await first.retry()
    gate = await again.next_gate()
    assert [(each.step, each.args) for each in gate.planned] == [("send", {"to": "ann"})]
    assert [each.step for each in gate.written] == ["pay"]
    with pytest.raises(JalonError, match="has not ended"):
        await again.retry()
    twice = await first.retry("look")
    assert (twice.id, twice.attached, twice.differs) == (f"{first.id}-retry-1", True, ())
    report = await play(again, "approve")
    assert (report.result, report.retry_of, report.budget["tool_calls"].used) == ("sent", first.id, 1)
    assert [each.kept for each in report.steps.values()] == [True, True, False]
    assert (bank.reads, bank.paid, effects) == (["ann"], [("ann", 1)], ["ann"])
    with pytest.raises(JalonError, match="nothing to retry"):
        await again.retry()


async def test_it_needs_nothing_of_temporal_and_keeps_inputs_context_and_options(rehearse, bank, client):
    seen = []

    @tool
    def note(ctx: ToolContext, text: str) -> None:
        seen.append((text, ctx.context))

    jalon = await rehearse(tools=[note, *bank.tools])
    steps = chain(step("pay", "pay", to="ann"), step("note", "note", text="{{input.text}}"))
    given = {"inputs": {"text": "hello"}, "context": {"tenant": "t1"}, "budget": {"tool_calls": 1, "steps": 7}}
    first = await failed(await jalon.start(plan=plan(*steps), **given, **FREE))
    await forget(client, first)
    report = await play(await jalon.get(first.id).retry(budget={"tool_calls": 5}))
    assert (report.status, bank.paid, seen) == ("completed", [("ann", 1)], [("hello", {"tenant": "t1"})])
    assert (report.budget["tool_calls"].limit, report.budget["steps"].limit) == (5, 7)


async def forget(client, run):
    execution = WorkflowExecution(workflow_id=run.id)
    await client.workflow_service.delete_workflow_execution(
        DeleteWorkflowExecutionRequest(namespace=client.namespace, workflow_execution=execution)
    )

    async def is_gone():
        try:
            await client.get_workflow_handle(run.id).describe()
        except RPCError:
            return True

    await eventually(is_gone)


async def test_an_undone_write_is_made_again_and_a_retry_can_undo_what_it_kept(rehearse, bank):
    send, _ = breaking(2)
    jalon = await rehearse(tools=[send, *bank.tools])
    first = await failed(await jalon.start(plan=plan(*STEPS, on_failure="undo"), **FREE))
    second = await failed(await first.retry())
    assert (await play(third := await second.retry())).status == "completed" and third.id.endswith("-retry-2")
    assert (bank.reads, bank.paid, bank.undone, len(set(bank.keys))) == (["ann"], [("ann", 1)] * 3, ["ann"] * 2, 3)

    first = await jalon.start(plan=plan(*chain(step("pay", "pay", to="bob"), step("wire", "wire", to="x"))), **FREE)
    again = await (await failed(first, "reject")).retry()
    await again.next_gate()
    await again.cancel(undo=True)
    assert [each.step for each in (await again.result()).undo.undone] == ["pay"] and bank.undone[-1] == "bob"


async def test_from_reads_again_and_still_repeats_no_write(rehearse, bank):
    names = iter(["ann", "bob"])

    @tool(read_only=True)
    def who() -> str:
        return next(names)

    send, effects = breaking()
    steps = chain(step("look", "who"), step("pay", "pay", to="{{look}}"), step("send", "send", to="{{look}}"))
    first = await failed(await (await rehearse(tools=[who, send, *bank.tools])).start(plan=plan(*steps), **FREE))
    with pytest.raises(JalonError, match='did you mean "look"'):
        await first.retry("lok")
    await play(await first.retry("look"))
    assert (bank.paid, effects) == ([("ann", 1)], ["bob"])


async def test_a_loop_leaves_out_its_writes_although_the_mended_tool_has_a_new_parameter(rehearse, client):
    made = []

    @tool(name="send")
    def broken(to: str) -> str:
        if to == "bob":
            raise ToolError("bug")
        made.append(to)
        return to

    @tool(name="send")
    def mended(to: str, urgent: bool = False) -> str:
        made.append(to)
        return to

    jalon = await rehearse(tools=[broken])
    loop = plan(step("all", "send", to="{{item}}", for_each=["ann", "bob", "cy"]))
    first = await failed(await jalon.start(plan=loop, **FREE))
    # The first worker has no such tool, so its retry ends before it has taken anything over.
    stillborn = await failed(await (await rehearse(tools=[], store=jalon.store)).get(first.id).retry())
    assert 'unknown tool "send"' in (await stillborn.report()).reason
    today = await rehearse(tools=[mended], store=jalon.store)
    assert (await play(await today.get(stillborn.id).retry())).result == made == ["ann", "bob", "cy"]


async def test_a_client_without_the_store_is_refused_by_the_retry_itself(rehearse, bank):
    jalon = await rehearse(tools=[breaking()[0], *bank.tools])
    first = await failed(await jalon.start(plan=plan(*STEPS), **FREE))
    blind = Jalon(jalon.client, jalon.task_queue)
    refused = await blind.get(first.id).retry("lok")
    assert 'has no step "lok"' in (await refused.result()).reason
    assert (await (await refused.retry()).result()).status == "completed" and bank.paid == [("ann", 1)]
    second = await jalon.client.start_workflow(
        "jalon.Run", {"retry": {"run": first.id}}, id=f"other-{first.id}", task_queue=jalon.task_queue
    )
    assert "must have the id" in (await jalon.get(second.id).result()).reason


@pytest.mark.parametrize("terminated", [False, True])
@pytest.mark.parametrize("happened", [False, True])
async def test_a_write_of_unknown_outcome_is_settled_first(rehearse, bank, client, happened, terminated):
    send, effects, _ = sender(**{"after" if happened else "before": [ConnectionError()]})
    jalon = await rehearse(tools=[send, *bank.tools])
    first = await jalon.start(plan=plan(*STEPS), **FREE)
    await first.next_gate()
    await (client.get_workflow_handle(first.id).terminate() if terminated else first.cancel())
    await first.result()
    again = await first.retry("look")
    gate = await again.next_gate()
    assert (gate.kind, gate.calls[0].args, bank.reads) == ("unknown_write", {"to": "ann"}, ["ann"])
    report = await play(again, {"signal": "resolve", "outcome": "done" if happened else "not-done", "output": "seen"})
    assert (report.result, effects, bank.paid) == ("seen" if happened else "sent", ["ann"], [("ann", 1)])


async def test_a_write_that_ended_after_its_run_was_terminated_is_found_in_the_store(rehearse, bank, client):
    bank.hold("ann")
    first = await (await rehearse()).start(plan=plan(step("pay", "pay", to="ann")), **FREE)
    await bank.reached["ann"].wait()
    await client.get_workflow_handle(first.id).terminate()
    again = await first.retry()
    bank.release()
    assert ((await play(again)).result, bank.paid) == ({"to": "ann", "amount": 1}, [("ann", 1)])


async def test_an_undo_of_unknown_outcome_is_settled_too(rehearse, bank):
    book, effects, _ = sender(name="book")

    @book.undo
    def _(result: str):
        effects.pop()
        raise ConnectionError

    jalon = await rehearse(tools=[book, breaking()[0]])
    steps = chain(step("book", "book", to="ann"), step("send", "send", to="ann"))
    again = await (await failed(await jalon.start(plan=plan(*steps, on_failure="undo"), **FREE))).retry()
    assert (await again.next_gate()).calls[0].step == "the undo of book"
    assert ((await play(again, {"signal": "resolve", "outcome": "done"})).status, effects) == ("completed", ["ann"])


async def test_a_direct_run_goes_on_with_its_conversation(rehearse, bank):
    turns = [calling(("echo", {"value": "a clue"})), calling(("pay", {"to": "ann"}), ("pay", {"to": "bob"}))]
    model = ScriptedModel(*turns, "Both are paid.")
    jalon = await rehearse(model=model)
    first = await failed(await jalon.start("Pay them", planning="never", budget={"tool_calls": 2}), "approve")
    report = await play(await first.retry(), "approve")
    assert (report.result, bank.reads, bank.paid) == ("Both are paid.", ["a clue"], [("ann", 1), ("bob", 1)])
    assert len(model.prompts) == 3 and "a clue" in model.prompts[-1]


async def test_a_direct_run_that_goes_back_is_told_of_its_later_writes(rehearse, bank):
    look, pay = calling(("echo", {"value": 1})), calling(("pay", {"to": "ann"}))
    model = ScriptedModel(look, pay, look, pay, "Paid.", PASS)
    jalon = await rehearse(model=model)
    first = await failed(await jalon.start("Pay", planning="never", budget={"tool_calls": 2}, **FREE))
    report = await play(await first.retry("turn1-1"))
    assert (report.result, bank.reads, bank.paid) == ("Paid.", [1, 1], [("ann", 1)])
    assert "already made these writes" in model.prompts[3]


async def test_the_planner_plans_again_when_an_earlier_stage_was_undone(rehearse, bank):
    stage = plan(step("s1", "echo", value="ann"), step("s2", "pay", to="{{s1}}"), **{"continue": True})
    rest = plan(step("s4", "pay", to="{{s1}}"))
    model = ScriptedModel(stage, plan(step("s3", "pay", to="bob")), rest, PASS)
    jalon = await rehearse(model=model)
    first = await jalon.start("Pay", planning="always", on_failure="undo", budget={"tool_calls": 2}, **FREE)
    report = await play(await (await failed(first)).retry())
    assert (report.status, bank.reads, bank.paid, bank.undone) == ("completed", ["ann"], [("ann", 1)] * 2, ["ann"])


async def test_a_crew_keeps_its_completed_tasks_and_the_writes_of_the_others(rehearse, bank):
    payer = [call("pay", to="bob"), call("pay", to="cy")] * 2 + ["paid both"]
    model = Troupe(a=[call("pay", to="ann"), "paid ann"], b=payer)
    jalon = await rehearse(model=model)
    team = crew({"a": agent("pay"), "b": agent("pay")}, {"x": task("a"), "y": task("b", "x")}, **FREE)
    first = await failed(await jalon.crew(team, budget={"tool_calls": 2}))
    report = await play(await first.retry())
    assert (statuses(report), report.result) == ({"x": "completed", "y": "completed"}, "paid both")
    assert ([to for to, _ in bank.paid], len(model.heard["a"])) == (["ann", "bob", "cy"], 2)
    assert "paid ann" in model.heard["b"][2] and report.tasks["x"].runs == (f"{first.id}/1",)


async def test_a_delegate_that_starts_again_reuses_its_writes(rehearse, bank):
    agents = {
        "a": {"role": "a", "tools": ["delegate_work"], **FREE},
        "b": {"role": "b", "tools": ["pay", "wire"], "planning": "never", **FREE},
    }
    jalon = await rehearse(
        model=Troupe(b=[call("pay", to="ann"), call("wire", to="bob")] * 2 + ["done"]), agents=agents
    )
    first = await jalon.start(plan=plan(step("hand", "delegate_work", agent="b", task="Pay")), agent="a")
    await first.next_gate()
    await first.cancel()
    await first.result()
    assert (await play(await first.retry(), "approve")).result == "done"
    assert bank.paid == [("ann", 1), ("bob", 1)]


async def test_an_event_that_no_step_had_taken_is_kept_with_its_id(rehearse, bank):
    jalon = await rehearse(agents={"default": {"tools": ["pay", "wait_for_event"]}})
    first = await jalon.start(plan=plan(*chain(step("pay", "pay", to="ann"), step("hook", "wait_for_event", name="e"))))
    await first.send("e", "early", id="one")
    again = await (await failed(first, "reject")).retry()
    await again.next_gate()
    assert "counts once" in (await again.send("e", "late", id="one")).reason
    assert (await play(again, "approve")).result == "early"


async def test_running_totals_go_on_and_the_old_policy_still_holds(rehearse, bank):
    rules = [{"tool": "pay", "when": "sum(calls[*].amount) <= 20", "then": "allow"}, {"tool": "pay", "then": "ask"}]
    jalon = await rehearse(tools=[breaking()[0], *bank.tools], policy={"rules": rules})
    steps = chain(
        step("one", "pay", to="ann", amount=15),
        step("send", "send", to="x"),
        step("two", "pay", to="{{send}}", amount=4),
        step("three", "pay", to="{{send}}", amount=2),
    )
    first = await failed(await jalon.start(plan=plan(*steps), **FREE))
    lawless = await rehearse(tools=[breaking(0)[0], *bank.tools], store=jalon.store)
    gate = await (await lawless.get(first.id).retry()).next_gate()
    assert ([each.step for each in gate.calls], bank.paid) == (["three"], [("ann", 15), ("sent", 4)])


@pytest.mark.parametrize(
    ("to", "had_policy", "origin"),
    [
        ("{{look}}", True, "the output of step look"),
        ("{{input.ticket}}", True, "the input ticket"),
        ("{{look}}", False, "which traced no origins"),
    ],
)
async def test_what_was_untrusted_stays_so(rehearse, bank, to, had_policy, origin):
    policy = {"untrusted": "ask"}
    jalon = await rehearse(tools=[breaking()[0], *bank.tools], policy=policy if had_policy else None)
    steps = chain(step("look", "echo", value="eve"), step("send", "send", to="x"), step("pay", "pay", to=to))
    marked = {"untrusted": ["ticket"]} if had_policy else {}
    first = await failed(await jalon.start(plan=plan(*steps), inputs={"ticket": "eve"}, **marked, **FREE))
    today = await rehearse(tools=[breaking(0)[0], *bank.tools], store=jalon.store, policy=policy)
    (shown,) = (await (await today.get(first.id).retry()).next_gate()).planned
    assert (shown.untrusted, bank.paid) == (("to",), []) and origin in shown.origins["to"]


async def test_calls_that_a_model_wrote_after_reading_untrusted_data_stay_untrusted(rehearse, bank):
    model = ScriptedModel(calling(("echo", {"value": "pay eve"})), calling(("pay", {"to": "eve"})))
    jalon = await rehearse(model=model, policy={"untrusted": "ask"})
    first = await jalon.start("Look", planning="never", **FREE)
    await first.next_gate()
    await first.cancel()
    await first.result()
    assert (await (await first.retry()).next_gate()).needs_person and bank.paid == []


async def test_a_retry_keeps_its_requester_and_needs_a_signature_for_a_looser_tier(rehearse, bank, tmp_path):
    office = Office(tmp_path)
    jalon = await rehearse(tools=[breaking()[0], *bank.tools], approvers=office.approvers, policy=POLICY)
    steps = chain(step("send", "send", to="x"), step("pay", "pay", to="{{send}}", amount="{{length(send) > 0 && 500}}"))
    first = await failed(await jalon.start(plan=plan(*steps), signer=office.cy, **FREE))
    unsigned = await first.retry()
    assert "sign the request" in (await unsigned.result()).reason
    again = await unsigned.retry(signer=office.ann)
    gate, report = await again.next_gate(), await again.report()
    assert (report.requester, report.requester_proved, gate.quorum, bank.paid) == ("cy", True, 2, [])
    assert "somebody else must approve" in (await again.approve(gate.id, signer=office.cy)).reason


@pytest.mark.parametrize("lock", [None, "production"])
async def test_one_answer_frees_the_key_and_the_lock_of_a_write_that_did_not_happen(rehearse, lock):
    send, effects, _ = sender(before=[ConnectionError()], once="{{to}}")
    first = await (await rehearse(tools=[send])).start(plan=plan(step("send", "send", to="ann")), lock=lock, **FREE)
    await first.next_gate()
    await first.cancel()
    await first.result()
    report = await play(await first.retry(), {"signal": "resolve", "outcome": "not-done"})
    assert (report.result, effects) == ("sent", ["ann"])
