import json
from datetime import date
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from jalon.activities.models.direct import take_turn
from jalon.activities.models.examples import spread_out, turns_of
from jalon.activities.models.excerpts import PROMPT_CHARACTERS
from jalon.activities.models.planner import draft_plan
from jalon.activities.models.prompt_context import StepView, tools_section
from jalon.activities.models.prompts import PLANNER_EXAMPLES, Prompts
from jalon.activities.tools.tool import tool
from jalon.core.base.errors import JalonError
from jalon.core.base.tools import ToolSpec
from jalon.core.config.settings import Agent
from jalon.core.plans.drafts import Impossible, read_draft, reply_schema
from jalon.core.plans.reading import plan_from
from jalon.core.plans.validation import ValidationContext
from jalon.core.schemas.output_schemas import record
from jalon.core.schemas.validation import faults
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
    await draft_plan(model.line(), told, ValidationContext(TOOLS))
    for shown in ("Never refund twice.", "shop.order", "{{input.order}}: {id: string, lines: [integer]}", '"total":12'):
        assert shown in model.prompt
    for hidden in ("A-991", "B-552", "ann@"):
        assert hidden not in model.prompt


@pytest.mark.parametrize("history", ["", "- They wrote: Refund 7 euros"])
async def test_only_a_planner_in_a_conversation_is_told_that_the_earlier_calls_are_done(history):
    model = Scripted(DONE)
    await draft_plan(model.line(), briefing(history_for_plans=history), ValidationContext(TOOLS))
    assert (Prompts().after_history in model.prompt) == bool(history)


@pytest.mark.parametrize(
    ("examples", "turns"),
    [
        ("", []),
        ('One\r\n{"a":1}\r\n\r\nTwo,\n\nin parts\n{"b":2}\n', ["One", '{"a":1}', "Two,\n\nin parts", '{"b":2}']),
    ],
)
def test_examples_are_read_asturns_of(examples, turns):
    assert [message.text for message in turns_of(examples)] == turns


@pytest.mark.parametrize("examples", ["No reply", '{"a":1}', 'One\n{\n  "a": 1\n}', 'One\n  {"a":1}', 'One\n{"a":}'])
def test_examples_that_cannot_be_read_as_turns_are_refused_at_the_start(examples):
    with pytest.raises(JalonError, match="JSON on one line"):
        Prompts().overridden({"planner_examples": examples})


def test_the_examples_are_valid_replies():
    book = {"title": {"type": "string"}, "year": {"type": "integer"}}
    loan = {"loan_id": {"type": "string"}, "days": {"type": "integer"}}
    text = {"phone": {"type": "string"}, "text": {"type": "string"}}
    shapes = {"find_book": book, "get_loan": loan, "extend": loan, "notify": text}
    tools = {name: ToolSpec(name=name, parameters=record({}, fields)) for name, fields in shapes.items()}
    replies = [json.loads(message.text) for message in turns_of(PLANNER_EXAMPLES) if message.role == "model"]
    assert [faults(reply, reply_schema(tools)) for reply in replies] == [[]] * 9
    assert sum(isinstance(read_draft(reply, ValidationContext(tools)), Impossible) for reply in replies) == 2


async def test_a_revision_is_told_why_and_may_use_finished_steps():
    model = Scripted({"steps": [{"tool": "refund", "args": {"id": "7", "amount": "{{s1.total}}"}}]})
    steps = [StepView("s1", "shop.order", output={}), StepView("s2", "refund", status="failed", error="too much")]
    told = briefing(steps=steps, reason="a step failed", notes=["only the total"])
    reply = await draft_plan(model.line(), told, ValidationContext(TOOLS, finished=["s1"]))
    assert [step.id for step in reply.value.steps] == ["s3"]
    assert all(text in model.prompt for text in ("failed: too much", "a step failed", "only the total"))


async def test_the_problems_of_a_plan_are_the_faults_of_the_reply():
    model = Scripted({"steps": [{"id": "a", "tool": "refnd"}]})
    reply = await draft_plan(model.line(), briefing(), ValidationContext(TOOLS))
    assert (reply.value, reply.faults) == (None, ('step "a": unknown tool "refnd" (did you mean "refund"?)',))


async def test_many_large_outputs_make_a_bounded_prompt():
    model = Scripted(DONE, DONE)
    await draft_plan(model.line(), briefing(), ValidationContext(TOOLS))
    without = len(model.prompt)
    steps = [StepView(f"s{n}", "shop.order", output="x" * 50_000) for n in range(1000)]
    await draft_plan(model.line(), briefing(steps=steps), ValidationContext(TOOLS))
    assert len(model.prompt) < without + PROMPT_CHARACTERS
    assert "earlier steps]" in model.prompt


class Fee(BaseModel):
    amount: int = Field(description="In cents, not euros", gt=0)


def test_a_tool_is_described_with_its_formats_bounds_defaults_and_nested_descriptions():
    @tool
    def book(
        day: date,
        room: Annotated[str, "A code such as B12"],
        fees: list[Fee],
        seats: Annotated[int, Field(ge=1, le=8, description="Adults")],
        until: date | None = None,
        notify: bool = True,
    ) -> Fee:
        """Book a room."""

    assert tools_section([book.spec]).splitlines()[1:] == [
        "- book (writes): Book a room.",
        "    day (string) (format date, as YYYY-MM-DD)",
        "    room (string) A code such as B12",
        "    fees ([{amount: integer}])",
        "      fees[].amount: In cents, not euros (more than 0)",
        "    seats (integer) Adults (at least 1, at most 8)",
        "    until (string | null, optional) (format date, as YYYY-MM-DD)",
        "    notify (boolean, optional) (default true)",
        "    returns {amount: integer}",
        "      amount: In cents, not euros",
    ]


def test_the_text_of_an_annotation_does_not_strand_a_waiting_run():
    def plain(room: str): ...
    def annotated(room: Annotated[str, "A code"]): ...

    assert tool(plain, name="book").digest == tool(annotated, name="book").digest


async def test_two_requests_share_all_of_the_prompt_that_comes_before_them():
    model, agent = Scripted(DONE, DONE), Agent(instructions="Never refund twice.")
    beginnings = []
    for request in ("First wish", "Second wish"):
        await draft_plan(model.line(), briefing(agent=agent, request=request), ValidationContext(TOOLS))
        beginnings.append(model.prompt.partition(request)[0])
    assert beginnings[0] == beginnings[1]
    assert "Never refund twice." in beginnings[0] and "shop.order" in beginnings[0]


async def test_direct_mode_is_told_the_same_in_the_tools_descriptions():
    @tool
    def book(room: Annotated[str, "A code"], seats: Annotated[int, Field(le=8)] = 2): ...

    model = Scripted("Done")
    await take_turn(model.line(), briefing(tools={"book": book.spec}), None, [], [])
    fields = model.info.function_tools[0].parameters_json_schema["properties"]
    assert [field["description"] for field in fields.values()] == ["A code", "(at most 8, default 2)"]


def test_each_step_of_an_example_is_sent_on_a_line_of_its_own():
    turns = turns_of('Do {it}\n{"goal":"é","steps":[{"id":"a"},{"id":"b"}]}\nDo not\n{"steps":[]}')
    assert [spread_out(turn).text for turn in turns] == [
        "Do {it}",
        '{"goal": "é", "steps": [\n{"id": "a"},\n{"id": "b"}\n]}',
        "Do not",
        '{"steps": []}',
    ]
