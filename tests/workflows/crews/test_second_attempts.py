"""When work is done over, the writes that delegates made for it are not made again."""

import pytest

from jalon.starter.testing import play
from tests.support.bank import plan, step
from tests.support.crews import Troupe, agent, call, crew, delegate, task

FREE = {"tier": "long_autonomous"}
PAIR = {"a": agent(delegates=True), "b": agent("pay")}
PAYER = [call("pay", to="ann"), "paid"] * 2
PASS, FAULT = {"corrections": []}, {"corrections": [{"kind": "tone", "description": "Too curt."}]}


def peers(**payer):
    return {
        "a": {"role": "a", "tools": ["delegate_work", "pay"], **FREE},
        "b": {"role": "b", "tools": ["pay"], "planning": "never", **FREE, **payer},
    }


async def test_a_task_that_is_sent_back_hands_its_writes_on_to_its_next_delegate(rehearse, bank):
    jalon = await rehearse(model=Troupe(a=[delegate("b"), "done"] * 2, b=PAYER))
    run = await jalon.crew(crew(PAIR, {"t": task("a", humanInput=True)}, **FREE))
    report = await play(run, {"signal": "reject", "feedback": "again"}, "approve")
    assert (len(report.children), bank.paid) == (4, [("ann", 1)])


@pytest.mark.parametrize("is_root", [True, False])
async def test_so_does_an_agent_after_a_failed_verdict(rehearse, bank, is_root):
    model = Troupe(a=[delegate("b"), "done"] * 2, b=PAYER, critic=[PASS, FAULT, PASS])
    jalon = await rehearse(model=model, agents=peers())
    start = jalon.start("Pay", agent="a", planning="never") if is_root else jalon.crew(crew(PAIR, **FREE))
    report = await play(await start)
    assert (report.status, len(model.heard["b"]), bank.paid) == ("completed", 4, [("ann", 1)])


async def test_a_write_that_a_delegate_undid_is_not_taken_for_done(rehearse, bank):
    drafts = [plan(step("s1", "delegate_work", agent="b", task="Pay")), plan(step("s2", "pay", to="ann"))]
    jalon = await rehearse(model=Troupe(a=drafts, b=PAYER), agents=peers(on_failure="undo", max_iterations=1))
    report = await play(await jalon.start("Pay", agent="a", planning="always"))
    assert (report.steps["s2"].reused, len(bank.paid), bank.undone) == (False, 2, ["ann"])
