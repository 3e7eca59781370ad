"""Changing one argument at a gate, in a run with no approvers."""

from jalon.starter.testing import ScriptedModel, play
from tests.support.bank import plan, step


async def test_at_a_plan_gate_a_bad_value_is_refused_and_a_good_one_runs_as_text(rehearse, bank):
    run = await (await rehearse()).start(plan=plan(step("pay", "pay", to="ann", amount=150)), inputs={"secret": 1})
    gate = await run.next_gate()
    for changes, reason in [
        ({"pey.amount": 1}, 'did you mean "pay"'),
        ({"pay": 1}, "as STEP.ARG"),
        ({"pay[0].amount": 1}, "set pay.amount"),
        ({"pay.amont": 1}, 'did you mean "amount"'),
        ({"pay.amount": "much"}, "amount"),
    ]:
        receipt = await run.edit(gate.id, set=changes)
        assert receipt.status == "refused" and reason in receipt.reason
    await play(run, {"signal": "edit", "set": {"pay.amount": "5000", "pay.to": "{{input.secret}}"}})
    assert bank.paid == [("{{input.secret}}", 5000)]


async def test_at_a_confirm_gate_one_call_is_changed_and_the_others_are_made_as_shown(rehearse, bank):
    wires = plan(step("out", "wire", for_each=["a", "b"], to="{{item}}", amount=2))
    run = await (await rehearse()).start(plan=wires, tier="bounded_autonomous")
    gate = await run.next_gate()
    assert "out[1]: " in (await run.edit(gate.id, set={"out[1].amount": "much"})).reason
    assert "send approve or reject" in (await run.edit(gate.id, wires)).reason
    await play(run, {"signal": "edit", "set": {"out[1].amount": "7"}})
    assert bank.paid == [("a", 2), ("b", 7)]


async def test_under_a_policy_an_edit_approves_nothing(rehearse, bank):
    jalon = await rehearse(policy={"rules": [{"tool": "pay", "then": "ask"}]})
    run = await jalon.start(plan=plan(step("pay", "pay", to="ann", amount=150)))
    report = await play(run, {"signal": "edit", "set": {"pay.amount": 5000}}, "reject")
    assert (report.status, bank.paid) == ("rejected", [])


async def test_setting_one_argument_leaves_the_others_as_untrusted_as_their_author(rehearse, bank):
    model = ScriptedModel(plan(step("pay", "pay", to="eve", amount=150)))
    jalon = await rehearse(model=model, policy={"untrusted": "ask", "rules": [{"tool": "pay", "then": "allow"}]})
    run = await jalon.start("Pay eve", planning="always", untrusted=["request"])
    await run.edit((await run.next_gate()).id, set={"pay.amount": 5})
    assert ((await run.next_gate()).needs_person, bank.paid) == (True, [])


async def test_replacing_the_plan_makes_no_planted_value_trusted(rehearse, bank):
    model = ScriptedModel(plan(step("pay", "pay", to="eve", amount=150)))
    jalon = await rehearse(model=model, policy={"untrusted": "ask", "rules": [{"tool": "pay", "then": "allow"}]})
    run = await jalon.start("Pay eve", planning="always", untrusted=["request"])
    await run.edit((await run.next_gate()).id, plan(step("renamed", "pay", to="eve", amount=5)), by="bob")
    gate = await run.next_gate()
    assert (gate.needs_person, bank.paid, gate.reason.splitlines()[0]) == (True, [], "bob edited the plan.")
