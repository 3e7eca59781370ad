"""Supplied plans, from their gate to their result."""

import asyncio

import pytest
from temporalio.client import WorkflowExecutionStatus

from jalon.activities import tool
from jalon.starter.testing import play
from tests.support.bank import plan, step, until

FREE = {"tier": "long_autonomous"}


@pytest.mark.history("plan")
async def test_a_plan_waits_at_its_gate_and_then_runs(rehearse, bank):
    steps = [
        step("who", "echo", value="{{input.name}}"),
        step("sum", "echo", value={"due": 7}),
        step("pay", "pay", to="{{who}}", amount="{{sum.due}}"),
    ]
    run = await (await rehearse()).start(plan=plan(*steps, result="Paid {{pay.amount}}"), inputs={"name": "ann"})
    gate = await run.next_gate()
    assert (gate.kind, gate.levels, gate.writes, bank.reads) == ("plan", (("who", "sum"), ("pay",)), ("pay",), [])

    assert (await run.approve(gate.id, by="bea")).status == "accepted"
    report = await run.result()

    assert (report.status, report.result, bank.paid) == ("completed", "Paid 7", [("ann", 7)])
    assert report.steps["pay"].args == {"to": "ann", "amount": 7}
    assert (report.budget["tool_calls"].used, report.verdict.status, report.decisions[0].by) == (3, "off", "bea")
    assert await run.report() == report


async def test_a_level_of_reads_runs_side_by_side_up_to_the_limit(rehearse, bank):
    bank.hold("a", "b", "c")
    steps = [step(name, "echo", value=name) for name in "abc"]
    run = await (await rehearse()).start(plan=plan(*steps), max_parallel=2, **FREE)
    await asyncio.gather(bank.reached["a"].wait(), bank.reached["b"].wait())
    assert (await until(run, lambda report: report.steps)).steps["c"].status == "pending"
    bank.release()
    report = await run.result()
    assert (report.status, report.result, report.verdict.status) == ("completed", "c", "unavailable")


@pytest.mark.history("eager")
async def test_an_eager_read_does_not_wait_for_its_level(rehearse, bank):
    bank.hold("slow")
    steps = [step("slow", "echo", value="slow"), step("a", "echo", value="next"), step("b", "echo", value="{{a}}!")]
    run = await (await rehearse()).start(plan=plan(*steps), eager=True, **FREE)
    await bank.reached["next!"].wait()
    bank.release()
    assert (await run.result()).status == "completed"


@pytest.mark.history("quick")
async def test_quick_reads_are_fused_and_each_is_still_charged_and_journalled(rehearse, client):
    jalon = await rehearse()
    steps = [step("s0", "glance", value=0), *(step(f"s{n}", "glance", value=[f"{{{{s{n - 1}}}}}"]) for n in (1, 2, 3))]
    run = await jalon.start(plan=plan(*steps), **FREE)
    report = await run.result()
    history = await client.get_workflow_handle(run.id).fetch_history()
    scheduled = {event.activity_task_scheduled_event_attributes.activity_type.name for event in history.events}
    assert (report.result, report.budget["tool_calls"].used, scheduled) == ([[[0]]], 4, {""})
    assert [event["type"] for event in jalon.store.journal.events(run.id)].count("step_finished") == 4
    assert jalon.store.journal.verify(run.id, jalon.store.keys.trusted()).complete


async def test_a_read_is_retried_and_charged_once(rehearse):
    tries = []

    @tool(read_only=True)
    def flaky() -> int:
        tries.append(1)
        if len(tries) == 1:
            raise ConnectionError("reset")
        return len(tries)

    report = await (await (await rehearse(tools=[flaky])).start(plan=plan(step("a", "flaky")), **FREE)).result()
    assert (report.result, report.budget["tool_calls"].used) == (2, 1)


async def test_a_failed_step_fails_the_run_and_keeps_what_was_finished(rehearse, bank, client):
    steps = [step("a", "echo", value=1), step("b", "missing", after=["a"]), step("c", "pay", to="x", after=["b"])]
    run = await (await rehearse()).start(plan=plan(*steps), **FREE)
    report = await run.result()
    assert (report.status, report.reason) == ("failed", 'step "b" failed: there is no such thing')
    assert [each.status for each in report.steps.values()] == ["completed", "failed", "pending"]
    assert (await client.get_workflow_handle(run.id).describe()).status == WorkflowExecutionStatus.FAILED


async def test_a_missing_field_fails_the_step_and_names_the_fields_there_are(rehearse, bank):
    steps = [step("a", "echo", value={"name": "ann"}), step("b", "pay", to="{{a.nom}}")]
    report = await (await (await rehearse()).start(plan=plan(*steps), **FREE)).result()
    assert "name" in report.steps["b"].error
    assert (report.status, bank.paid, report.budget["tool_calls"].used) == ("failed", [], 1)


async def test_an_invalid_plan_ends_with_every_problem(rehearse):
    report = await (await (await rehearse()).start(plan=plan(step("a", "ecko"), step("b", "pay")))).result()
    assert report.status == "failed"
    assert 'did you mean "echo"' in report.reason and 'step "b"' in report.reason


@pytest.mark.parametrize("given", [[], [7], [{"reqest": "x"}], ["a", "b"], [b"\xff"], [{"plan": {"steps": 3}}]])
async def test_a_malformed_input_ends_the_run_with_a_reason(rehearse, client, given):
    jalon = await rehearse()
    handle = await client.start_workflow("jalon.Run", args=given, id=jalon.task_queue, task_queue=jalon.task_queue)
    report = await jalon.get(handle.id).result()
    assert report.status == "failed" and report.ended_at and report.reason


@pytest.mark.parametrize("read", ["echo", "glance"])
async def test_a_parallel_level_is_cut_to_the_budget(rehearse, bank, read):
    steps = [step(f"s{n}", read, value=n) for n in range(5)]
    report = await (await (await rehearse()).start(plan=plan(*steps), budget={"tool_calls": 3}, **FREE)).result()
    assert (report.status, report.exhausted, sorted(bank.reads)) == ("exhausted", "tool_calls", [0, 1, 2])
    assert [each.output for each in report.steps.values()] == [0, 1, 2, None, None]


async def test_a_read_is_cut_when_the_working_time_runs_out(rehearse, bank):
    bank.hold("slow")
    run = await (await rehearse()).start(plan=plan(step("a", "echo", value="slow")), budget={"wall_time": 0.2}, **FREE)
    assert (await run.result()).exhausted == "wall_time"


async def test_when_skips_a_step_and_a_reference_to_it_gives_null(rehearse, bank):
    steps = [step("a", "echo", value=3), step("b", "pay", to="x", when="a > 5"), step("c", "echo", value=["{{b}}"])]
    report = await play(await (await rehearse()).start(plan=plan(*steps)), "approve")
    assert (report.steps["b"].status, report.result, bank.paid) == ("skipped", [None], [])


@pytest.mark.history("for-each")
async def test_for_each_confirms_all_its_writes_at_one_gate_where_some_may_be_skipped(rehearse, bank):
    steps = [
        step("all", "echo", value=["ann", "bob", "skip", "cy", "ann"]),
        step("pay", "pay", to="{{item}}", for_each="{{all}}", when="item != 'skip'"),
    ]
    run = await (await rehearse()).start(plan=plan(*steps))
    await run.approve((await run.next_gate()).id)
    gate = await run.next_gate()
    assert (gate.kind, [call.preview for call in gate.calls][:3]) == (
        "confirm",
        [f"Pay 1 to {n}" for n in ("ann", "bob", "cy")],
    )
    assert "cannot skip" in (await run.approve(gate.id, skip=[9])).reason
    report = await play(run, {"signal": "approve", "skip": ["pay[1]"]})
    assert [each["to"] for each in report.result] == [to for to, _ in bank.paid] == ["ann", "cy", "ann"]
    assert (len(set(bank.keys)), report.budget["tool_calls"].used) == (3, 4)


async def test_an_empty_for_each_opens_no_gate(rehearse):
    steps = [step("all", "echo", value=[]), step("pay", "wire", to="{{item}}", for_each="{{all}}")]
    assert (await play(await (await rehearse()).start(plan=plan(*steps), **FREE))).result == []


async def test_on_error_continue_records_failures_and_goes_on(rehearse, bank):
    steps = [
        step("look", "missing", on_error="continue"),
        step("pay", "pay", to="{{item}}", for_each=["nobody", "ann"], on_error="continue"),
        step("report", "echo", value=["{{look.error}}", "{{pay[*].error}}"]),
    ]
    report = await play(await (await rehearse()).start(plan=plan(*steps), **FREE))
    assert report.result == ["there is no such thing", ["there is no such account"]]
    assert [item.status for item in report.steps["pay"].items] == ["failed", "completed"]


async def test_a_failed_item_stops_the_others(rehearse, bank):
    each = step("pay", "pay", to="{{item}}", for_each=["ann", "nobody", "bob"])
    report = await play(await (await rehearse()).start(plan=plan(each), **FREE))
    assert (report.status, report.steps["pay"].status, bank.paid) == ("failed", "failed", [("ann", 1)])


@pytest.mark.history("first-write")
async def test_first_write_reads_first_and_shows_the_real_values(rehearse, bank):
    steps = [step("all", "echo", value=["ann", "bob"]), step("pay", "pay", to="{{item}}", for_each="{{all}}")]
    run = await (await rehearse()).start(plan=plan(*steps, gate="first_write"))
    gate = await run.next_gate()
    assert (gate.kind, [call.args["to"] for call in gate.calls]) == ("plan", ["ann", "bob"])
    await play(run, {"signal": "approve", "skip": [0]})
    assert bank.paid == [("bob", 1)]


async def test_first_write_asks_nobody_when_no_write_is_left(rehearse):
    steps = [step("ill", "echo", value=False), step("fix", "pay", to="x", when="ill")]
    assert (await play(await (await rehearse()).start(plan=plan(*steps), gate="first_write"))).status == "completed"


@pytest.mark.history("questions")
async def test_two_questions_are_open_at_once_and_each_answer_reaches_its_own(rehearse):
    jalon = await rehearse(agents={"desk": {"tools": ["ask_user"]}})
    steps = [step(name, "ask_user", question=f"{name}?") for name in ("who", "when")]
    run = await jalon.start(plan=plan(*steps, result="{{who}} {{when}}"), **FREE)
    gates = (await until(run, lambda report: len(report.gates) == 2)).gates
    assert "names no gate" in (await run.answer(None, "which?")).reason
    for gate in reversed(gates):
        await run.answer(gate.id, gate.text.upper())
    assert (await run.result()).result == "WHO? WHEN?"


async def test_starting_an_id_that_exists_attaches_to_its_run(rehearse, bank):
    jalon = await rehearse()
    first = await jalon.start(plan=plan(step("a", "pay", to="ann")), id=jalon.task_queue, **FREE)
    during = await jalon.start(plan=plan(step("a", "pay", to="bob")), id=first.id)
    await first.result()
    after = await jalon.start(plan=plan(step("a", "pay", to="cy")), id=first.id)
    assert (first.attached, during.attached, after.attached) == (False, True, True)
    assert ((await after.result()).status, bank.paid) == ("completed", [("ann", 1)])
