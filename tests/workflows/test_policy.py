"""Runs under a policy: who is asked, what is denied, and what untrusted text cannot do."""

import pytest

from jalon.activities import tool
from jalon.core import JalonError
from jalon.starter.testing import ScriptedModel, decide, play
from tests.support.bank import plan, step
from tests.support.crews import Troupe, agent, call, crew, delegate, task

FREE = {"tier": "bounded_autonomous"}
PASS = {"corrections": []}
SMALL = {"tool": "pay", "when": "sum(calls[*].amount) <= 20", "then": "allow"}
LIMITS = {"rules": [SMALL, {"tool": "pay", "when": "args.amount > 200", "then": "deny", "reason": "Too much"}]}
ASKING = {"rules": [SMALL, {"tool": "pay", "then": "ask", "name": "large"}]}
WARY = {"untrusted": "ask"}


@tool(read_only=True, trusted=["owner"])
def ticket() -> dict:
    return {"owner": "ann", "note": "mallory"}


def paying(*amounts, **options):
    return plan(*(step(f"p{n}", "pay", to="ann", amount=amount, **options) for n, amount in enumerate(amounts)))


async def asked(run):
    """Approves every gate, and returns them."""
    gates = []
    while gate := await run.next_gate():
        gates.append(gate)
        await run.approve(gate.id)
    return gates


@pytest.mark.history("policy")
@pytest.mark.parametrize(
    ("tier", "amounts", "decisions"),
    [
        ("assisted", [15, 5], []),
        ("assisted", [15, 15], [("plan", ["allow", "ask"])]),
        ("bounded_autonomous", [15, 15], [("confirm", ["ask"])]),
    ],
)
async def test_a_person_is_asked_only_past_the_running_total(rehearse, bank, tier, amounts, decisions):
    gates = await asked(await (await rehearse(policy=ASKING)).start(plan=paying(*amounts), tier=tier))
    assert [(gate.kind, [each.decision for each in gate.planned]) for gate in gates] == decisions
    assert [gate.planned[-1].rule for gate in gates] == ['rule "large"'] * len(gates)
    assert [amount for _, amount in bank.paid] == amounts


@pytest.mark.parametrize("tier", ["assisted", "bounded_autonomous"])
@pytest.mark.parametrize("on_error", [None, "continue"])
async def test_nothing_of_a_plan_is_written_if_one_write_is_denied(rehearse, bank, tier, on_error):
    report = await play(await (await rehearse(policy=LIMITS)).start(plan=paying(5, 900, on_error=on_error), tier=tier))
    assert (report.status, bank.paid) == ("failed", [])
    assert "rule 2 denies it: Too much" in report.reason


async def test_a_denial_reaches_the_model_and_does_not_count(rehearse, bank):
    model = ScriptedModel(call("pay", to="ann", amount=900), call("pay", to="ann", amount=20), "Done.")
    report = await play(await (await rehearse(policy=LIMITS, model=model)).start("Pay", planning="never"))
    assert (report.status, bank.paid, "Too much" in model.prompts[1]) == ("completed", [("ann", 20)], True)


async def test_a_rejected_call_does_not_count(rehearse, bank):
    model = ScriptedModel(call("pay", to="ann", amount=90), call("pay", to="ann", amount=20), "Done.")
    await play(await (await rehearse(policy=ASKING, model=model)).start("Pay", planning="never"), "reject")
    assert bank.paid == [("ann", 20)]


async def test_a_quick_read_is_held_to_the_rules(rehearse, bank):
    jalon = await rehearse(policy={"rules": [{"tool": "glance", "when": "args.value == 'secret'", "then": "deny"}]})
    report = await play(await jalon.start(plan=plan(step("a", "glance", value="secret"))))
    assert (report.status, bank.reads) == ("failed", [])


async def test_an_edit_is_held_to_the_rules(rehearse, bank):
    run = await (await rehearse(policy=LIMITS)).start(plan=paying(100))
    await run.edit((await run.next_gate()).id, plan=paying(900))
    assert ((await run.result()).status, bank.paid) == ("failed", [])


async def test_totals_span_the_tasks_of_a_crew(rehearse, bank):
    pays = [call("pay", to="ann", amount=15), "Paid."]
    team = crew({"a": agent("pay"), "b": agent("pay")}, {"x": task("a"), "y": task("b")}, process="parallel")
    run = await (await rehearse(policy=ASKING, model=Troupe(a=pays, b=pays))).crew(team, **FREE)
    assert (len(await asked(run)), len(bank.paid)) == (1, 2)


async def test_a_rule_may_be_a_function_of_the_context(rehearse, bank):
    rule = {"tool": "pay", "function": lambda args, context: args["amount"] <= context["limit"], "then": "allow"}
    jalon = await rehearse(policy={"rules": [rule]})
    gates = [
        len(await asked(await jalon.start(plan=paying(5), context=each))) for each in ({"limit": 5}, {"limit": 4}, {})
    ]
    assert gates == [0, 1, 1]


async def test_a_caller_cannot_loosen_a_locked_tier(rehearse, bank):
    report = await play(await (await rehearse(policy={"lock_tier": True})).start(plan=paying(5), **FREE))
    assert (report.status, "lock_tier" in report.reason, bank.paid) == ("failed", True, [])


@pytest.mark.parametrize("options", [FREE, {}, {"gate": "plan"}])
async def test_an_untrusted_value_is_shown_with_its_origin_and_only_a_person_approves_it(rehearse, bank, options):
    jalon = await rehearse(tools=[ticket, *bank.tools], policy=WARY)
    run = await jalon.start(plan=plan(step("t", "ticket"), step("p", "pay", to="{{t.note}}")), **options)
    while not (gate := await run.next_gate()).needs_person:
        await run.approve(gate.id, automatic=True)
    assert (gate.planned[-1].args["to"], gate.planned[-1].origins["to"]) == ("mallory", "the note of step t")
    assert ((await run.approve(gate.id, automatic=True)).status, bank.paid) == ("refused", [])
    assert ((await play(run, "approve")).status, bank.paid) == ("completed", [("mallory", 1)])


@pytest.mark.parametrize(("hide", "gates"), [(False, 1), (True, 0)])
async def test_a_planner_that_has_not_read_untrusted_text_makes_trusted_plans(rehearse, bank, hide, gates):
    stages = plan(step("t", "ticket"), continues=True), plan(step("p", "pay", to="ann"))
    model = ScriptedModel(*stages, PASS)
    jalon = await rehearse(tools=[ticket, *bank.tools], policy=WARY | {"hide_untrusted": hide}, model=model)
    assert len(await asked(await jalon.start("Pay the owner", planning="always", **FREE))) == gates
    assert (bank.paid, "mallory" in model.prompts[1], "ann" in model.prompts[1]) == ([("ann", 1)], not hide, True)


@pytest.mark.parametrize(("clerk", "gates"), [(["Pay ann."], 0), ([call("ticket"), "Pay ann."], 1)])
async def test_a_delegates_answer_has_the_origins_of_what_it_read(rehearse, bank, clerk, gates):
    model = Troupe(boss=[delegate("clerk"), call("pay", to="ann"), "Done."], clerk=clerk)
    team = crew({"boss": agent("pay", delegates=True), "clerk": agent("ticket")}, {"t": task("boss")})
    jalon = await rehearse(tools=[ticket, *bank.tools], policy=WARY, model=model)
    assert (len(await asked(await jalon.crew(team, **FREE))), len(bank.paid)) == (gates, 1)


async def test_an_input_that_is_marked_untrusted_can_be_denied(rehearse, bank):
    jalon, steps = await rehearse(policy={"untrusted": "deny"}), plan(step("p", "pay", to="{{input.to}}"))
    ends = [
        await play(await jalon.start(plan=steps, inputs={"to": "x"}, untrusted=each, **FREE))
        for each in (["to"], ["too"], [])
    ]
    assert ([end.status for end in ends], bank.paid) == (["failed", "failed", "completed"], [("x", 1)])
    assert ("the input to" in ends[0].reason, "cannot be marked" in ends[1].reason) == (True, True)


@pytest.mark.parametrize("policy", [LIMITS, None])
async def test_a_dry_run_reads_and_says_what_each_write_would_need(rehearse, bank, policy):
    writes = paying("{{r}}", 100, 900, after=["r"])["steps"]
    steps = plan(step("r", "echo", value=5), *writes, step("later", "echo", value="{{p0.to}}"))
    report = await play(await (await rehearse(policy=policy)).start(plan=steps, dry_run=True))
    decided = [(each.args["amount"], each.decision) for each in report.dry_run if each.writes]
    assert decided == list(zip([5, 100, 900], ["allow", "ask", "deny"] if policy else ["ask"] * 3, strict=True))
    assert (report.status, bank.reads, bank.paid) == ("completed", [5], [])


async def test_a_dry_run_in_direct_mode_writes_nothing(rehearse, bank):
    model = ScriptedModel(call("echo", value=1), call("pay", to="ann"))
    report = await play(await (await rehearse(model=model)).start("Pay", planning="never", dry_run=True, **FREE))
    assert ([each.tool for each in report.dry_run], bank.reads, bank.paid) == (["pay"], [1], [])


def test_a_decision_can_be_asserted_with_no_server(bank, tmp_path):
    def decided(amount, **more):
        found = decide(
            "pay", {"to": "{{x}}", "amount": amount}, tools=bank.tools, policy=LIMITS | WARY, home=tmp_path, **more
        )
        return found.decision, found.rule

    assert [decided(20), decided(900)] == [("allow", "rule 1"), ("deny", "rule 2")]
    assert decided(20, earlier=[{"to": "bob", "amount": 1}]) == ("ask", None)
    assert decided(20, untrusted=["to"]) == ("ask", "rule 1")
    with pytest.raises(JalonError, match="amount"):
        decided("lots")
