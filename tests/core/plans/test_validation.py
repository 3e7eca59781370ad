import re
from pathlib import Path

import pytest
from pydantic import BaseModel, ConfigDict, Field

from jalon.core.base.tools import ToolSpec
from jalon.core.plans.plan import Plan, Step
from jalon.core.plans.reading import parse_plan, plan_from
from jalon.core.plans.validation import ValidationContext, lacks_arguments, validate


class Line(BaseModel):
    sku: str = Field(pattern="^[a-z]+$")
    count: int


class Refund(BaseModel):
    model_config = ConfigDict(extra="forbid")
    order: str
    amount: float = Field(default=1, gt=0)
    lines: list[Line] | None = None


GET = ToolSpec(
    name="get",
    read_only=True,
    parameters={"type": "object", "properties": {"id": {"type": "string"}}},
    returns=Refund.model_json_schema(),
)
REFUND = ToolSpec(name="refund", parameters=Refund.model_json_schema())


def check(text, **grounds):
    sent = parse_plan(text, "p.yaml").model_dump(mode="json")
    return validate(plan_from(sent), ValidationContext({"get": GET, "refund": REFUND}, **grounds))


def after_a_read(step, **grounds):
    return [problem.message for problem in check(f"steps:\n- {{id: a, tool: get}}\n- {step}", **grounds).problems]


def test_every_problem_comes_at_once_with_its_step_and_line():
    text = """\
steps:
  - {id: a, tool: refnd}
  - {id: a, tool: wipe}
  - id: b
    tool: refund
    depends_on: [c, nowhere]
    args:
      amount: -1
      ordr: "{{input.order}}"
  - {id: c, tool: get, args: {id: "{{b}}"}}
  - {id: d, tool: get, depends_on: d}
result: "{{e}}"
"""
    cycle = "(each needs the next): remove one of these references or dependencies"
    assert list(map(str, check(text, ungranted=["wipe"], inputs=[], max_steps=4).problems)) == [
        "p.yaml:1: 5 steps, and the budget allows 4: use fewer, or raise `steps`",
        'p.yaml:2: step "a": unknown tool "refnd" (did you mean "refund"?)',
        'p.yaml:3: step "a": duplicate id: step number 1 has it too',
        'p.yaml:3: step "a": tool "wipe" is not granted: add it to the agent\'s `tools`',
        f'p.yaml:4: step "b": cycle: b -> c -> b {cycle}',
        'p.yaml:6: step "b": depends on unknown step "nowhere"',
        'p.yaml:7: step "b": arguments of refund: "order" is required',
        'p.yaml:8: step "b": arguments of refund: amount must be more than 0, not -1',
        'p.yaml:9: step "b": no input "order": pass --input order=VALUE, or give it a default under `inputs`',
        'p.yaml:9: step "b": arguments of refund: "ordr" is unknown (did you mean "order"?)',
        f'p.yaml:11: step "d": cycle: d -> d {cycle}',
        'p.yaml:12: refers to unknown step "e"',
    ]


@pytest.mark.parametrize("typed", ["007", "1.10", "no", "True", "2024-01-02", "1e3", "+33612345678", "12"])
def test_a_string_parameter_gets_what_was_typed(typed):
    checked = check(f"steps: [{{id: a, tool: refund, args: {{order: {typed}, amount: 1.10}}}}]")
    assert checked.plan == Plan(steps=(Step(id="a", tool="refund", args={"order": typed, "amount": 1.1}),))
    assert not checked.problems


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("{id: input, tool: get}", "its own meaning"),
        ("{id: 'b[0]', tool: get}", 'cannot hold "["'),
        (f"{{id: {'b' * 65}, tool: get}}", "1 to 64"),
        ("{id: b, tool: get, when: 'a >'}", "not a JMESPath expression"),
        ("{id: b, tool: get, args: {id: '{{item}}'}}", "only in a step that has `for_each`"),
        ("{id: b, tool: get, for_each: '{{item}}'}", "not in the `for_each` itself"),
        ("{id: b, tool: get, for_each: a}", "one reference to a list"),
        ("{id: b, tool: get, for_each: '{{a.lines[?sku == a.order]}}'}", "write $.a for the step"),
        ("{id: b, tool: get, args: {idd: x}}", '"idd" is unknown'),
        ("{id: b, tool: get, args: {id: '{{a.lines[0].price}}'}}", 'a.lines[0] has no field "price"'),
        ("{id: b, tool: get, for_each: '{{a.line[*].sku}}'}", 'a has no field "line"'),
        ("{id: b, tool: get, for_each: [1]}\nresult: '{{b.order}}'", "write b[*].order"),
        ("{id: b, tool: get, output: {type: string}}", "this step calls a tool"),
        ("{id: b, tool: refund}", '"order" is required'),
        ("{id: b, tool: refund, args: {order: x, lines: [{sku: '{{a.order}}'}]}}", '"lines[0].count" is required'),
        ("{id: b, tool: refund, args: {order: x, lines: 'all {{a}}'}}", "lines must be a list or null"),
        ("{id: b, tool: GET}", 'did you mean "get"'),
        ("{id: b}", "no `tool`"),
        ("{id: b, description: x, output: {type: text}}", "not a JSON Schema"),
        ("{id: b, description: x, output: {name: string}}", "not a JSON Schema"),
        ("{id: b, description: x, output: {properties: {n: {}}}}\nresult: '{{b.m}}'", "its fields: n"),
        ("{id: b, description: x}\nresult: '{{b.m}}'", "b is text"),
    ],
)
def test_a_fault_is_named(step, cause):
    [message] = after_a_read(step, has_model=True)
    assert cause in message


@pytest.mark.parametrize(
    "step",
    [
        "{id: b, tool: refund, args: {order: x, amount: '{{a.amount}}', lines: '{{a.lines}}'}}",
        "{id: b, tool: refund, args: {order: x, lines: [{sku: 'x{{a.order}}', count: '{{a.amount}}'}]}}",
        "{id: b, tool: get, for_each: '{{a.lines[?sku == $.a.order]}}', when: item.count > 1}",
        "{id: b, tool: get, when: a.error, args: {id: '{{a.other || input.other || a.order}}'}}",
        "{id: b, tool: get, depends_on: earlier, args: {id: '{{earlier.anything}} {{input.given}}'}}",
        "{id: étape-2, tool: get}\nresult: '{{étape-2.order}}'",
    ],
)
def test_what_may_turn_out_right_is_accepted(step):
    assert after_a_read(step, inputs=["given"], finished=["a", "earlier"], max_steps=1) == []


@pytest.mark.parametrize(
    "step",
    [
        "{id: b, description: Sum up}",
        "{id: b, tool: refund, description: Refund it}",
        "{id: b, tool: get}\ncontinue: true",
    ],
)
def test_what_needs_a_model_is_refused_without_one(step):
    assert after_a_read(step, has_model=True) == []
    assert len(after_a_read(step)) == 1


def test_only_a_required_argument_can_be_lacking():
    assert lacks_arguments(Step(id="a", args={"amount": 1}), REFUND)
    assert not lacks_arguments(Step(id="a", args={"order": "x"}), REFUND)
    assert not lacks_arguments(Step(id="a"), GET)


def test_a_plan_with_no_steps_needs_a_result():
    assert "no steps" in check("steps: []").problems[0].message
    assert not check("steps: []\nresult: Nothing needs doing").problems


def test_a_read_that_overtakes_a_write_gets_a_warning():
    text = "steps:\n- {id: a, tool: get}\n- {id: b, tool: refund, args: {order: '{{a.order}}'}}\n- {id: c, tool: get%s}"
    [warning] = check(text % "").warnings
    assert str(warning).startswith('p.yaml:4: step "c": this read is listed after the write "b" but runs before it')
    assert not check(text % ", depends_on: b").warnings


def test_the_manuals_plan_is_valid():
    manual = (Path(__file__).parents[3] / "docs" / "guides" / "plans.md").read_text(encoding="utf-8")
    plan = parse_plan(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    tools = {
        step.tool: ToolSpec(name=step.tool, read_only=step.tool.startswith("get")) for step in plan.steps if step.tool
    }
    checked = validate(plan, ValidationContext(tools, inputs=[], has_model=True))
    assert (checked.problems, checked.warnings) == ((), ())


def test_a_misspelt_input_does_not_leave_the_default_to_run():
    text = "inputs: {order: '1'}\nsteps: [{id: a, tool: get, args: {id: '{{input.order}} {{input.orders || 0}}'}}]"
    (problem,) = check(text, inputs=["ordr"]).problems
    assert str(problem) == 'p.yaml:1: the plan does not use the input "ordr" (did you mean "order"?)'
    assert check(text, inputs=["orders", "colour"]).problems == ()
