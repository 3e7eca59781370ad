"""A run says only what happened."""

import json

import pytest
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.usage import RequestUsage

from jalon.starter.cli.views.runs import report_view
from jalon.starter.testing import ScriptedModel, play
from tests.support.bank import plan, step

ANN, BOB = step("ann", "pay", to="ann"), step("bob", "pay", to="bob")
PEOPLE = step("people", "echo", value=[{"name": "ann", "owed": 1}, {"name": "bob", "owed": 0}])
CLAIM, TRUTH = "Everybody is paid: {{people[*].name}}", "Not everybody was paid."
PASS = {"corrections": []}
MISS = plan(step("s1", "missing"), **{"continue": True})


def pay_each(items="people", **more):
    return step("each", "pay", to="{{item.name}}") | {"for_each": "{{" + items + "}}", **more}


def undone(report):
    return [(each.step, each.why) for each in report.not_done]


def shown(report):
    return "\n".join(str(row) for row in report_view(report))


@pytest.fixture
def ask(rehearse):
    async def start(*replies, agents=None, **options):
        start.model = ScriptedModel(*replies)
        jalon = await rehearse(model=start.model, **{"agents": agents} if agents else {})
        return await jalon.start("Pay everybody", **{"planning": "always"} | options)

    return start


@pytest.mark.history("answer")
async def test_a_result_is_worded_again_when_a_person_skips_a_write(ask, bank):
    run = await ask(plan(PEOPLE, ANN, BOB, result=CLAIM), TRUTH, PASS, tier="supervised")
    report = await play(run, {"signal": "approve", "skip": ["bob"], "by": "eve"})
    assert (report.status, report.result, bank.paid) == ("completed", TRUTH, [("ann", 1)])
    _, answering, judging = ask.model.prompts
    assert "bob (pay): a person left it out" in answering and "Everybody is paid" not in answering
    assert all(text in judging for text in (TRUTH, "eve approved revision 1", "They left out bob"))
    assert "Not done: bob (pay): a person left it out" in shown(report)


async def test_a_result_that_the_planner_made_of_labelled_data_is_worded_again_too(ask):
    run = await ask(plan(PEOPLE, ANN, BOB, result={"paid": "{{people[*].name}}"}), TRUTH, PASS, tier="supervised")
    report = await play(run, {"signal": "approve", "skip": ["bob"]})
    assert report.result == TRUTH


async def test_a_plan_file_is_warned_of_a_condition_whose_no_is_wrapped(rehearse):
    steps = plan(step("owed", "echo", value={"result": False}), BOB | {"when": "owed"})
    report = await play(await (await rehearse()).start(plan=steps), "approve")
    assert "write owed.result" in report.warnings[0]


@pytest.mark.parametrize(
    ("write", "decisions", "why"),
    [
        (BOB | {"when": "people[1].owed > `0`"}, 1, ("bob", "skipped")),
        (pay_each(when="item.owed > `0`"), 2, ("each", "skipped")),
        (pay_each("people[?owed > `5`]"), 1, ("each", "empty")),
    ],
)
async def test_a_result_is_worded_again_when_the_data_leaves_a_write_out(ask, write, decisions, why):
    report = await play(await ask(plan(PEOPLE, write, result=CLAIM), TRUTH), *["approve"] * decisions)
    assert (report.status, report.result, undone(report)) == ("completed", TRUTH, [why])


async def test_a_rejected_call_is_not_claimed(ask):
    run = await ask(plan(PEOPLE, pay_each(on_error="continue"), result=CLAIM), TRUTH)
    report = await play(run, "approve", "reject")
    assert (report.result, undone(report)) == (TRUTH, [("each", "rejected")])


async def test_a_result_that_an_edit_leaves_behind_is_worded_again(ask):
    run = await ask(plan(PEOPLE, ANN, BOB, result=CLAIM), TRUTH)
    report = await play(run, {"signal": "edit", "plan": plan(PEOPLE, ANN, result=CLAIM)})
    assert report.result == TRUTH


async def test_with_no_words_to_be_had_the_result_is_the_plain_facts(ask):
    run = await ask(plan(PEOPLE, ANN, BOB, result=CLAIM), "", "", "")
    report = await play(run, {"signal": "approve", "skip": ["bob"]})
    assert (report.status, report.answer) == ("completed", None)
    assert report.result == "Writes made: ann (pay). Not done: bob (pay): a person left it out."
    assert "no model could word the answer" in report.warnings[0]


@pytest.mark.parametrize(("result", "skip"), [(CLAIM, []), ("{{people}}", ["bob"])])
async def test_a_result_that_is_true_costs_no_model_call(ask, result, skip):
    report = await play(await ask(plan(PEOPLE, ANN, BOB, result=result)), {"signal": "approve", "skip": skip})
    assert (report.status, len(report.model_calls), report.answer) == ("completed", 1, None)


async def test_a_planners_filter_on_a_field_that_no_element_has_fails_its_step(ask, bank):
    guess, mended = (plan(PEOPLE, pay_each(f"people[?{name} > `0`]")) for name in ("debt", "owed"))
    report = await play(await ask(guess, mended, tier="bounded_autonomous"))
    assert 'no element has a field "debt" to compare (their fields: name, owed)' in ask.model.prompts[1]
    assert (report.revision, bank.paid) == (2, [("ann", 1)])


async def test_a_plan_file_keeps_its_result_and_says_what_was_not_done(rehearse):
    guesses = pay_each("people[?debt > `0`]"), step("look", "echo", value="{{people[?age > `0`]}}")
    file = plan(PEOPLE, *guesses, result="Paid, but for {{people[?debt == `0`]}}")
    report = await play(await (await rehearse()).start(plan=file, answer=True), "approve")
    assert (report.status, report.result, report.answer) == ("completed", "Paid, but for []", None)
    assert sorted(each.partition(":")[0] for each in report.warnings) == ['step "each"', 'step "look"', "the result"]
    assert "Not done: each (pay): its list was empty" in shown(report) and '"debt"' in shown(report)


async def test_an_answer_is_written_after_the_work_and_leaves_the_result_alone(ask):
    report = await play(await ask(plan(step("s1", "echo", value=42)), "It is 42.", answer=True), "approve")
    assert (report.result, report.answer) == (42, "It is 42.") and "-> 42" in ask.model.prompts[1]


@pytest.mark.parametrize(
    ("reply", "planning"), [("Nobody is owed.", "never"), (plan(result="Nobody is owed."), "always")]
)
async def test_words_that_came_after_the_work_are_the_answer(ask, reply, planning):
    report = await play(await ask(reply, planning=planning, answer=True))
    assert (report.answer, len(report.model_calls)) == ("Nobody is owed.", 1)


async def test_an_answer_that_the_budget_cannot_pay_for_does_not_spoil_the_run(ask):
    def spend_it_all(prompt):
        return ModelResponse([TextPart(json.dumps(plan(ANN)))], usage=RequestUsage(input_tokens=9_999, output_tokens=1))

    report = await play(await ask(spend_it_all, answer=True, budget={"tokens": 10_000}), "approve")
    assert (report.status, report.answer) == ("completed", None) and "`tokens`" in report.warnings[0]


async def test_a_planner_that_gives_up_after_a_stage_is_heard(ask):
    refusal = {"possible": False, "steps": [], "result": "Bob has no account."}
    report = await play(await ask(plan(PEOPLE, **{"continue": True}), refusal))
    assert (report.status, report.answer) == ("failed", "Bob has no account.")


async def test_look_ups_may_miss_six_times_and_the_seventh_ends_with_an_answer(ask):
    report = await play(await ask(*[MISS] * 7, "I found nobody.", answer=True))
    assert (report.status, report.revision, report.answer) == ("failed", 7, "I found nobody.")


async def test_an_answer_does_not_outlive_the_writes_that_it_tells_of(ask):
    failing = plan(ANN, step("s2", "missing"))
    run = await ask(*[failing] * 3, "Ann is paid.", answer=True, on_failure="undo", tier="bounded_autonomous")
    report = await play(run)
    assert (report.status, report.answer) == ("failed", None)


async def test_the_critic_hears_a_persons_answer_as_theirs_and_remembers_its_corrections(ask):
    fault = {"corrections": [{"kind": "missing", "description": "Bob got nothing."}]}
    question = plan(step("s1", "ask_user", question="Who?"))
    run = await ask(
        question, fault, plan(BOB), PASS, tier="bounded_autonomous", agents={"desk": {"tools": ["ask_user", "pay"]}}
    )
    await play(run, {"signal": "answer", "text": "Only Bob"})
    assert "said during the run:\n- Their answer to the question of step s1: Only Bob" in ask.model.prompts[1]
    assert "earlier attempts:\nThe critic found fault with the result:\n- missing: Bob" in ask.model.prompts[3]
