import pytest

from jalon.activities.models.critic import judge
from jalon.activities.models.prompt_context import StepView
from jalon.core.config.settings import Agent
from jalon.core.runs.verdicts import Correction
from tests.activities.models.scripted import Scripted, briefing


async def test_the_critic_sees_the_whole_attempt():
    model = Scripted({"corrections": []})
    steps = [StepView("s1", "refund", args={"amount": 6}, output="receipt 3")]
    told = briefing(agent=Agent(instructions="Be fair."), notes=["only half"], steps=steps)
    assert (await judge(model.line(), told, "Refunded")).value == ()
    for shown in ("Refund order 7", "Be fair.", "only half", 'refund({"amount":6}) -> receipt 3', "Refunded"):
        assert shown in model.prompt


async def test_the_critic_is_told_who_approved_and_what_it_said_before():
    model = Scripted({"corrections": []})
    await judge(model.line(), briefing(approvals=["ann approved s1"], corrections=["- missing: no refund"]), None)
    assert "Approvals:\n- ann approved s1" in model.prompt
    assert "earlier attempts:\n- missing: no refund" in model.prompt


async def test_corrections_come_back():
    model = Scripted({"corrections": [{"kind": "missing", "description": "no refund"}]})
    assert (await judge(model.line(), briefing(), None)).value == (Correction(kind="missing", description="no refund"),)


@pytest.mark.parametrize("reply", ["Looks good", "", "null", {}, [], {"corrections": None}, {"corrections": [{}]}])
async def test_an_unreadable_reply_is_never_a_pass(reply):
    verdict = await judge(Scripted(reply).line(), briefing(), None)
    assert verdict.value is None
    assert verdict.faults
