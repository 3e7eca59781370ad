"""Direct mode: a model calls tools as it goes."""

import pytest

from jalon.starter.testing import ScriptedModel, play

calling = ScriptedModel.calling


@pytest.mark.history("direct")
async def test_reads_run_freely_and_each_write_is_confirmed(rehearse, bank):
    model = ScriptedModel(
        calling(("echo", {"value": "{{braces}}"})),
        calling(("pay", {"to": "ann"}), ("pay", {"to": "bob"})),
        "Ann is paid.",
    )
    run = await (await rehearse(model=model)).start("Pay them", planning="never")
    report = await play(run, "approve", {"signal": "reject", "feedback": "not bob"})
    assert (report.mode, report.result, bank.reads, bank.paid) == (
        "direct",
        "Ann is paid.",
        ["{{braces}}"],
        [("ann", 1)],
    )
    assert "not bob" in model.prompts[-1] and report.budget["tool_calls"].used == 2


async def test_a_model_is_told_of_its_mistakes_and_they_cost_steps(rehearse):
    model = ScriptedModel(calling(("pey", {}), ("pay", {"too": "ann"})), *[calling(("pey", {}))] * 5)
    report = await play(await (await rehearse(model=model)).start("Pay", planning="never", budget={"steps": 4}))
    assert (report.exhausted, report.budget["tool_calls"].used) == ("steps", 0)
    assert 'did you mean "pay"' in model.prompts[1] and "bad arguments" in model.prompts[1]


async def test_a_failed_verdict_goes_back_to_the_model_and_its_writes_are_not_repeated(rehearse, bank):
    pay = {"calls": [{"tool": "pay", "args": {"to": "ann"}}]}
    fault = {"corrections": [{"kind": "tone", "description": "Too curt."}]}
    model = ScriptedModel(pay, {"answer": "Done."}, fault, pay, {"answer": "Done, thank you."}, {"corrections": []})
    options = {"planning": "never", "tool_calling": "schema", "tier": "bounded_autonomous"}
    report = await play(await (await rehearse(model=model)).start("Pay ann", **options))
    assert (report.result, report.verdict.status, bank.paid) == ("Done, thank you.", "passed", [("ann", 1)])


async def test_the_mode_is_chosen_without_a_model_and_the_report_says_why(rehearse, bank):
    report = await play(await (await rehearse(model=ScriptedModel("Hello."), tools=bank.tools[:2])).start("The planet"))
    assert (report.mode, report.mode_choice.score, report.result) == ("direct", 0.3, "Hello.")
