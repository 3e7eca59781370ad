"""Runs that a model plans, judges and plans again."""

import pytest
from pydantic_ai.exceptions import ModelHTTPError

from jalon.starter.testing import ScriptedModel, play
from tests.support.bank import plan, step, until

PASS = {"corrections": []}
FAULT = {"corrections": [{"kind": "incomplete", "description": "Bob got nothing.", "suggestion": "Pay him."}]}
ANN, BOB = step("ann", "pay", to="ann"), step("bob", "pay", to="bob")


@pytest.fixture
def ask(rehearse):
    async def start(*replies, request="Pay ann", **options):
        start.model = ScriptedModel(*replies)
        start.jalon = await rehearse(model=start.model)
        return await start.jalon.start(request, **{"planning": "always"} | options)

    return start


async def children(client, run):
    events = (await client.get_workflow_handle(run.id).fetch_history()).events
    return [name for e in events if (name := e.child_workflow_execution_started_event_attributes.workflow_type.name)]


async def test_a_request_is_planned_gated_run_and_judged(ask, bank, client):
    draft = plan(step("s1", "pay", to="{{input.who}}"))
    run = await ask(draft, PASS, tier="supervised", inputs={"who": "a-secret-name"})
    report = await play(run, "approve")
    assert (report.status, report.verdict.status, bank.paid) == ("completed", "passed", [("a-secret-name", 1)])
    assert "a-secret-name" not in ask.model.prompts[0]
    assert report.budget["tokens"].used == sum(call.tokens for call in report.model_calls) > 0
    assert await children(client, run) == ["jalon.Critic"]


async def test_an_invalid_reply_is_sent_back_with_its_faults_three_times_in_all(ask):
    report = await play(await ask("no", plan(step("s1", "pey")), plan(step("s1", "pay"))))
    assert (report.status, len(report.model_calls)) == ("failed", 3)
    assert "no usable reply in 3 tries" in report.reason and 'did you mean "pay"' in ask.model.prompts[2]


async def test_the_planner_may_say_that_the_tools_cannot_do_it(ask):
    report = await play(await ask({"possible": False, "steps": [], "result": "No tool books flights."}))
    assert report.status == "failed" and "cannot do this: No tool books flights." in report.reason


async def test_a_busy_model_is_tried_again_and_a_bad_key_is_not(ask):
    report = await play(await ask(ModelHTTPError(429, "m"), ModelHTTPError(401, "m"), PASS))
    assert (report.status, len(ask.model.prompts)) == ("failed", 2) and "API_KEY" in report.reason


async def test_a_request_with_no_model_says_what_to_set(rehearse):
    assert "--model" in (await play(await (await rehearse()).start("Pay ann"))).reason


async def test_feedback_replans_three_times_at_most(ask, client):
    run = await ask(*[plan(ANN)] * 4)
    report = await play(run, *[{"signal": "reject", "feedback": f"not yet {n}"} for n in range(4)])
    assert (report.status, report.revision, await children(client, run)) == ("rejected", 4, ["jalon.Replan"] * 3)
    assert "not yet 2" in ask.model.prompts[-1]


@pytest.mark.history("critic-and-replan")
async def test_a_failed_verdict_replans_and_a_repeated_write_reuses_its_result(ask, bank):
    again = plan(step("again", "pay", to="ann"), step("twice", "pay", to="ann"), BOB)
    report = await play(await ask(plan(ANN), FAULT, again, PASS, tier="supervised"), "approve", "approve")
    assert (report.status, [to for to, _ in bank.paid]) == ("completed", ["ann", "ann", "bob"])
    assert [report.steps[name].reused for name in ("again", "twice")] == [True, False]
    assert "Bob got nothing." in ask.model.prompts[2]


async def test_a_write_stays_in_the_report_when_a_revision_takes_its_id(ask):
    run = await ask(plan(ANN), FAULT, plan(BOB | {"id": "ann"}), PASS, tier="bounded_autonomous")
    assert {name: each.args["to"] for name, each in (await play(run)).steps.items()} == {"ann@1": "ann", "ann": "bob"}
    assert "ann@1: pay" in ask.model.prompts[-1]


async def test_a_verdict_that_keeps_failing_fails_the_run_with_its_result(ask):
    look = plan(step("s", "echo", value="it"))
    report = await play(await ask(*[look, FAULT] * 3, tier="bounded_autonomous"))
    assert (report.status, report.result, report.revision) == ("failed", "it", 3)
    assert report.verdict.corrections[0].kind == "incomplete"


async def test_an_unreadable_critic_is_unavailable_and_never_a_pass(ask):
    report = await play(await ask(plan(ANN), "fine", "good", "great", tier="bounded_autonomous"))
    assert (report.status, report.verdict.status) == ("completed", "unavailable")


async def test_a_revision_that_changes_no_write_nor_its_sources_is_not_gated_again(ask, bank):
    report = await play(await ask(plan(step("a", "missing"), ANN), plan(step("b", "echo"), ANN)), "approve")
    assert (report.status, report.revision, bank.paid) == ("completed", 2, [("ann", 1)])


async def test_a_revision_that_changes_what_a_write_reads_is_gated_again(ask, bank):
    pay = step("pay", "pay", to="{{who}}")
    run = await ask(plan(step("who", "missing"), pay), plan(step("who", "echo", value="eve"), pay))
    await run.approve((await run.next_gate()).id)
    gate = await run.next_gate()
    assert (gate.revision, bank.paid) == (2, []) and "These writes are new or changed: pay" in gate.reason


@pytest.mark.parametrize(("replan", "status"), [(False, "failed"), (True, "completed")])
async def test_a_supplied_plan_is_rewritten_only_when_that_is_allowed(ask, replan, status):
    run = await ask(plan(step("b", "echo")), plan=plan(step("a", "missing")), replan=replan)
    assert (await play(run, "approve")).status == status


@pytest.mark.history("guidance")
async def test_guidance_between_steps_replans_the_remainder(ask, bank):
    bank.hold("ann")
    run = await ask(plan(ANN, BOB), plan(step("cy", "pay", to="cy")))
    await run.approve((await run.next_gate()).id)
    await bank.reached["ann"].wait()
    await run.pause()
    await run.resume("Pay cy, not bob")
    bank.release()
    report = await play(run, "approve")
    assert ([to for to, _ in bank.paid], list(report.steps)) == (["ann", "cy"], ["ann", "cy"])


async def test_guidance_at_the_gate_replans_and_shows_the_new_plan(ask, bank):
    run = await ask(plan(ANN), plan(BOB))
    await run.next_gate()
    await run.pause()
    await run.resume("Bob, rather")
    await until(run, lambda report: report.revision == 2)
    await play(run, "approve")
    assert bank.paid == [("bob", 1)]


@pytest.mark.history("stages")
async def test_a_stage_that_only_looks_needs_no_gate_and_the_next_sees_its_outputs(ask, bank, client):
    look = plan(step("s1", "echo", value="zoe"), **{"continue": True})
    run = await ask(look, lambda prompt: plan(step("s2", "pay", to="zoe" if "-> zoe" in prompt else "nobody")))
    assert (await run.next_gate()).calls[0].args == {"to": "zoe", "amount": 1}
    assert ((await play(run, "approve")).status, await children(client, run)) == ("completed", [])


async def test_nothing_needs_doing_is_an_answer(ask):
    look = plan(step("s1", "echo"), **{"continue": True})
    assert (await play(await ask(look, plan(result="Nothing needs doing.")))).result == "Nothing needs doing."


@pytest.mark.parametrize(
    "steps",
    [
        [step("s", "echo")] * 9,
        [step(f"s{n}", "echo", when="`false`") for n in range(9)],
        [step(f"s{n}", "pay", to="ann") for n in range(9)],
    ],
    ids=["finished", "skipped", "reused"],
)
async def test_stages_end_with_the_budget_even_if_they_do_nothing(ask, steps):
    stages = [plan(each, **{"continue": True}) for each in steps]
    report = await play(await ask(*stages, budget={"steps": 3}, tier="long_autonomous"))
    assert (report.exhausted, report.revision) == ("steps", 3)


@pytest.mark.history("model-steps")
async def test_a_write_that_uses_a_models_words_is_confirmed(ask, bank):
    schema = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
    steps = [step("pick", description="Pick one of {{input.names}}") | {"output": schema}]
    steps += [
        step("pay", "pay", to="{{pick.name}}"),
        step("tip", "pay", description="Tip her", amount=2, after=["pay"]),
    ]
    run = await ask({"name": "eve"}, {"to": "eve"}, plan=plan(*steps), inputs={"names": ["eve"]})
    await play(run, "approve", "approve", "approve")
    assert bank.paid == [("eve", 1), ("eve", 2)] and 'Pick one of ["eve"]' in ask.model.prompts[0]


async def test_a_model_is_not_called_without_the_tokens_for_it(ask):
    report = await play(await ask(plan(ANN), budget={"tokens": 50}))
    assert (report.status, report.exhausted, ask.model.prompts) == ("exhausted", "tokens", [])


@pytest.mark.history("cache")
async def test_a_cached_plan_needs_no_planner_still_passes_the_gate_and_is_dropped_when_rejected(ask, bank):
    await play(await ask(plan(step("s1", "pay", to="{{input.who}}")), inputs={"who": "ann"}), "approve")
    jalon, again = ask.jalon, {"planning": "always", "inputs": {"who": "bob"}}

    run = await jalon.start("pay  ANN", **again)
    assert (await run.next_gate()).cached_at
    report = await play(run, "approve")
    assert (report.cached, report.model_calls, bank.paid[-1]) == (True, (), ("bob", 1))

    ask.model.replies.append(plan(BOB))
    assert not (await play(await jalon.start("Pay ann", cache=False, **again), "reject")).cached
    await play(await jalon.start("Pay ann", **again), "reject")
    assert jalon.store.cache.entries() == []


async def test_a_plan_that_needed_mending_is_not_cached(ask):
    await play(await ask(plan(step("a", "missing")), plan(step("b", "echo"))), "approve")
    assert ask.jalon.store.cache.entries() == []
