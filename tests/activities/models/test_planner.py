from jalon.activities.models.briefing import StepView
from jalon.activities.models.excerpts import PROMPT_CHARACTERS
from jalon.activities.models.planner import draft_plan
from jalon.core.plans.reading import plan_from
from jalon.core.plans.validation import Grounds
from jalon.core.settings import Agent
from tests.activities.models.scripted import TOOLS, Scripted, briefing

READ = {"id": "s1", "tool": "shop.order", "args": {"id": "{{input.order.id}}"}}
DONE = {"steps": [], "result": "Nothing to do"}


async def test_the_planner_sees_instructions_tools_and_the_types_of_inputs_but_no_value():
    model = Scripted(DONE)
    told = briefing(
        agent=Agent(instructions="Never refund twice."),
        inputs={"order": {"id": "A-991", "lines": [4]}, "people": {"ann@example.com": 1}},
        plan=plan_from({"steps": [READ], "inputs": {"other": "B-552"}}),
        steps=[StepView("s1", "shop.order", "Find A-991", {"id": "A-991"}, "completed", {"total": 12})],
    )
    await draft_plan(model.line(), told, Grounds(TOOLS))
    for shown in ("Never refund twice.", "shop.order", "{{input.order}}: {id: string, lines: [integer]}", '"total":12'):
        assert shown in model.prompt
    for hidden in ("A-991", "B-552", "ann@"):
        assert hidden not in model.prompt


async def test_a_revision_is_told_why_and_may_use_finished_steps():
    model = Scripted({"steps": [{"tool": "refund", "args": {"id": "7", "amount": "{{s1.total}}"}}]})
    steps = [StepView("s1", "shop.order", output={}), StepView("s2", "refund", status="failed", error="too much")]
    told = briefing(steps=steps, reason="a step failed", notes=["only the total"])
    reply = await draft_plan(model.line(), told, Grounds(TOOLS, finished=["s1"]))
    assert [step.id for step in reply.value.steps] == ["s3"]
    assert all(text in model.prompt for text in ("failed: too much", "a step failed", "only the total"))


async def test_the_problems_of_a_plan_are_the_faults_of_the_reply():
    model = Scripted({"steps": [{"id": "a", "tool": "refnd"}]})
    reply = await draft_plan(model.line(), briefing(), Grounds(TOOLS))
    assert (reply.value, reply.faults) == (None, ('step "a": unknown tool "refnd" (did you mean "refund"?)',))


async def test_many_large_outputs_make_a_bounded_prompt():
    model = Scripted(DONE)
    steps = [StepView(f"s{n}", "shop.order", output="x" * 50_000) for n in range(1000)]
    await draft_plan(model.line(), briefing(steps=steps), Grounds(TOOLS))
    assert len(model.prompt) < PROMPT_CHARACTERS + 4000
    assert "earlier steps]" in model.prompt
