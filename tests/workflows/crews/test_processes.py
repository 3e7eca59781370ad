"""The processes other than the graph: who gets a task, what they are told, and how a crew ends."""

import asyncio
import logging

import pytest

from jalon.core import Invalid
from jalon.starter.testing import play
from tests.support.bank import plan, step
from tests.support.crews import Troupe, agent, call, crew, statuses, task, tree

FREE = {"tier": "long_autonomous"}
DOWN = RuntimeError("the model is down")


async def test_a_task_sees_its_dependencies_and_a_failed_one_skips_only_its_dependents(rehearse):
    model = Troupe(ann=[call("echo", value="x"), "found 7"], bob="wrote it", cat=call("missing"))
    tasks = {
        "write": task("bob", "find", description="Write of {topic} as {json}", expectedOutput="A line"),
        "find": task("ann"),
        "fail": task("cat"),
        "after": task("bob", "fail"),
    }
    agents = {"ann": agent("echo"), "bob": agent(), "cat": agent("missing", maxIter=1)}
    report = await (await (await rehearse(model=model)).crew(crew(agents, tasks), inputs={"topic": "bees"})).result()

    assert statuses(report) == {"write": "completed", "find": "completed", "fail": "failed", "after": "skipped"}
    assert (report.status, report.result) == ("failed", "## write\n\nwrote it\n\n## find\n\nfound 7")
    assert report.reason.startswith('task "fail": the agent gave no answer in 1 turn')
    (prompt,) = model.heard["bob"]
    assert all(part in prompt for part in ('"find":\nfound 7', "Write of bees as {json}", "Expected output:\nA line"))
    assert report.metadata | {"budget_tokens": ""} == {
        "name": "",
        "process_type": "sequential",
        "agent_count": 3,
        "budget_tool_calls": "2/50",
        "budget_delegation_depth": "0/4",
        "budget_tokens": "",
        "budget_spawned": "0/10",
        "budget_exhausted": False,
    }
    assert report.metadata["budget_tokens"] == f"{sum(usage.tokens for usage in report.model_calls)}/64000"


@pytest.mark.history("crew-parallel")
async def test_a_wave_runs_side_by_side_and_its_writes_one_at_a_time(rehearse, bank):
    bank.hold("read a", "read b", "a", "b")
    model = Troupe(**{n: [call("echo", value=f"read {n}"), call("pay", to=n), f"paid {n}"] for n in "ab"}, c="both")
    agents = {name: agent("echo", "pay") for name in "abc"}
    tasks = {"a": task("a"), "b": task("b"), "c": task("c", "a", "b")}
    jalon = await rehearse(model=model)
    run = await jalon.crew(crew(agents, tasks, process="parallel", **FREE))
    await asyncio.gather(bank.reached["read a"].wait(), bank.reached["read b"].wait())
    bank.release("read a")
    await bank.reached["a"].wait()
    bank.release("read b", "b")
    async for waiting in jalon.get(f"{run.id}/2").watch():
        if "turn2-1" in waiting.steps and waiting.steps["turn2-1"].status == "running":
            break
    assert not bank.reached["b"].is_set()
    bank.release()
    report = await run.result()
    assert (report.result, report.verdict.status, bank.paid) == ("both", "passed", [("a", 1), ("b", 1)])


async def test_a_model_picks_the_agent_and_one_that_fails_hands_over(rehearse, bank, caplog):
    picks = [{"agent": "ann", "reason": "she pays"}, {"agent": "bob", "reason": "he is next"}]
    model = Troupe(claim=picks, ann=[call("pay", to="x"), DOWN], bob=[call("pay", to="x"), "done"])
    agents = {"ann": agent("pay", delegates=True), "bob": agent("pay"), "cat": agent()}
    with caplog.at_level(logging.INFO, "jalon.runs"):
        report = await (await (await rehearse(model=model)).crew(crew(agents, process="autonomous", **FREE))).result()

    assert (report.status, report.result, bank.paid) == ("completed", "done", [("x", 1)])
    assert [(claim.agent, claim.by, claim.reason) for claim in report.tasks["goal"].claims] == [
        ("ann", "model", "she pays"),
        ("bob", "model", '"ann" failed and handed it over: he is next'),
    ]
    assert report.metadata["budget_delegation_depth"] == "1/4"
    logged = [record.event for record in caplog.records if getattr(record, "run", None) == report.id]
    assert [logged.count(event) for event in ("crew_formed", "task_claimed", "child_started")] == [1, 2, 2]


async def test_with_no_usable_pick_a_task_goes_to_its_own_agent_or_to_the_best_match(rehearse):
    model = Troupe(claim=[*[{"agent": "nobody", "reason": ""}] * 3, DOWN], ann="a", bob="b")
    agents = {"ann": agent(goal="Translate letters"), "bob": agent(goal="Audit the invoices")}
    tasks = {"named": task("ann", description="Audit"), "open": task(description="Check each invoice")}
    report = await (await (await rehearse(model=model)).crew(crew(agents, tasks, process="autonomous"))).result()
    claims = [task.claims[0] for task in report.tasks.values()]
    assert [(claim.agent, claim.by) for claim in claims] == [("ann", "file"), ("bob", "words")]
    assert all("no usable pick" in claim.reason for claim in claims)


@pytest.mark.parametrize(("verdicts", "status"), [([False, True], "completed"), ([False] * 3, "failed")])
@pytest.mark.history("crew-hierarchical")
async def test_a_manager_assigns_and_sends_back_twice_at_most_and_no_write_is_repeated(
    rehearse, bank, verdicts, status
):
    reviews = [{"accepted": accepted, "feedback": "be brief"} for accepted in verdicts]
    model = Troupe(claim={"agent": "bob", "reason": "free"}, review=reviews, bob=[call("pay", to="x"), "paid"] * 3)
    agents = {"boss": agent(), "ann": agent(), "bob": agent("pay")}
    run = await (await rehearse(model=model)).crew(crew(agents, process="hierarchical", managerAgent="boss"))
    report = await play(run, "approve")
    done = report.tasks["goal"]
    assert (report.status, done.claims[0].by, len(done.runs), bank.paid) == (
        status,
        "manager",
        len(verdicts),
        [("x", 1)],
    )
    assert "Why it was sent back:\n- be brief" in model.heard["bob"][-1]
    assert "- boss" not in model.heard["claim"][0]


async def test_a_person_reviews_an_output_and_may_send_it_back_or_refuse_it(rehearse):
    model = Troupe(ann=["long", "short"])
    tasks = {"one": task("ann", humanInput=True), "two": task("ann", humanInput=True), "three": task("ann", "two")}
    run = await (await rehearse(model=model)).crew(crew({"ann": agent()}, tasks))
    gate = await run.next_gate()
    assert (gate.kind, gate.text, gate.agent) == ("review", "long", "ann")
    report = await play(run, {"signal": "reject", "feedback": "cut it"}, "approve", "reject")
    assert (report.status, statuses(report)) == (
        "rejected",
        {"one": "completed", "two": "rejected", "three": "skipped"},
    )
    assert (report.tasks["one"].output, "cut it" in model.heard["ann"][1]) == ("short", True)


@pytest.mark.history("crew-gate")
async def test_a_planned_task_waits_at_the_root_where_a_bad_edit_leaves_its_gate_open(rehearse, bank):
    jalon = await rehearse(model=Troupe(ann=plan(step("s1", "pay", to="x"))))
    run = await jalon.crew(crew({"ann": agent("pay")}, planning=True))
    gate = await run.next_gate()
    assert (gate.kind, gate.run, [each.id for each in await jalon.list("waiting")]) == ("plan", f"{run.id}/1", [run.id])

    assert "send decisions to that run" in (await jalon.get(gate.run).approve(gate.id)).reason
    refused = await run.edit(gate.id, plan(step("s1", "echo", value=1)))
    assert (refused.status, "echo" in refused.reason, await run.next_gate()) == ("refused", True, gate)
    assert (await run.edit(gate.id, plan(step("s1", "pay", to="y")))).status == "accepted"
    report = await run.result()
    assert (report.result, bank.paid, tree(report)) == (
        {"to": "y", "amount": 1},
        [("y", 1)],
        [("/1", "ann", "completed")],
    )


async def test_a_crew_that_cannot_work_is_refused_with_every_reason(rehearse):
    jalon = await rehearse()
    with pytest.raises(Invalid, match='unknown agent "bob"'):
        await jalon.crew(crew({"ann": agent()}, {"one": task("bob")}))
    runs = [await jalon.crew(crew({"ann": agent(*tools)})) for tools in (("pai", "web"), ())]
    tools, model = [(await run.result()).reason for run in runs]
    assert tools.startswith(
        'agent "ann": unknown tool "pai" (did you mean "pay"?)\nagent "ann": unknown tool "web"\nadd'
    )
    assert model.startswith("a crew needs a model")


async def test_a_sequential_task_sees_the_earlier_outputs_or_only_its_context(rehearse):
    model = Troupe(ann="DRAFT", bob="REVIEW", cat="last", dan="alone")
    tasks = {"a": task("ann"), "b": task("bob"), "c": task("cat", context=["b"]), "d": task("dan", context=[])}
    await (
        await (await rehearse(model=model)).crew(crew({n: agent() for n in ("ann", "bob", "cat", "dan")}, tasks))
    ).result()

    seen = {name: [word in model.heard[name][0] for word in ("DRAFT", "REVIEW")] for name in ("bob", "cat", "dan")}
    assert seen == {"bob": [True, False], "cat": [False, True], "dan": [False, False]}
