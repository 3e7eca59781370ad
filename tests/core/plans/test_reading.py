import json

import pytest

from jalon.core.base.errors import Invalid
from jalon.core.plans.plan import Plan
from jalon.core.plans.reading import parse_plan, plan_data, plan_from, plan_yaml

TEXT = """\
inputs: {agent: 007, price: 1.10, count: 3, rush: True}
steps:
  - {id: 01, tool: get, args: {}}
  - id: tell
    description: "Two lines:\\n{{01}}"
    depends_on: 01
    when: true
    for_each: [007, 8]
continue: true
"""
DATA = {
    "inputs": {"agent": "007", "price": "1.10", "count": 3, "rush": True},
    "steps": [
        {"id": "01", "tool": "get", "args": {}},
        {
            "id": "tell",
            "description": "Two lines:\n{{01}}",
            "depends_on": ["01"],
            "when": "true",
            "for_each": ["007", 8],
        },
    ],
    "continue": True,
}


def test_a_plan_keeps_what_was_typed_and_prints_without_defaults():
    assert plan_data(parse_plan(TEXT)) == DATA


def test_a_plan_comes_back_from_its_yaml():
    assert plan_data(parse_plan(plan_yaml(plan_from(DATA)))) == DATA


def test_a_plan_crosses_the_wire_with_its_source_which_the_schema_hides():
    plan = parse_plan(TEXT, "plan.yaml")
    assert plan_from(json.loads(json.dumps(plan.model_dump(mode="json")))) == plan
    assert plan.source.file == "plan.yaml"
    assert "source" not in json.dumps(Plan.model_json_schema()).lower()


def test_data_may_have_a_lone_dependency_and_a_boolean_condition():
    [step] = plan_from({"steps": [{"id": 1, "depends_on": "a", "when": False}]}).steps
    assert (step.id, step.depends_on, step.when) == ("1", ("a",), "false")


def test_problems_of_shape_name_their_step_and_line():
    with pytest.raises(Invalid) as caught:
        parse_plan("steps:\n  - id: a\n    depends: [b]\n    for_each: {x: 1}\n  - tool: get\n", "p.yaml")
    assert str(caught.value).splitlines() == [
        'p.yaml:3: step "a": unknown key "depends" (did you mean "depends_on"?)',
        'p.yaml:4: step "a": steps[0].for_each must be text or a list, not a mapping',
        'p.yaml:5: steps[1] lacks "id"',
    ]


@pytest.mark.parametrize(
    "data",
    [None, "plan", [], {}, {"steps": None}, {"steps": 3}, {"steps": [None]}, {"steps": [], "result": float("nan")}],
)
def test_data_that_is_no_plan_is_invalid(data):
    with pytest.raises(Invalid):
        plan_from(data)
