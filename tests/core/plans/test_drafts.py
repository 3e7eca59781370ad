from dataclasses import replace
from decimal import Decimal

import pytest

from jalon.activities.tools.tool import tool
from jalon.core.base.errors import JalonError
from jalon.core.base.tools import ToolSpec
from jalon.core.plans.drafts import Impossible, read_draft, reply_schema
from jalon.core.plans.graph import levels
from jalon.core.plans.validation import ValidationContext
from jalon.core.schemas.output_schemas import record
from jalon.core.schemas.validation import faults

TOOLS = {
    "get": ToolSpec(name="get", read_only=True),
    "put": ToolSpec(name="put", parameters=record({"n": {"type": "integer"}})),
}
GROUNDS = ValidationContext(TOOLS, has_model=True)


def get(name):
    return {"id": name, "tool": "get", "args": {}}


def put(name, n=1, **more):
    return {"id": name, "tool": "put", "args": {"n": n}, **more}


def test_nothing_crosses_a_write():
    plan = read_draft({"steps": [get("a"), get("b"), put("c"), get("d"), get("e")]}, GROUNDS)
    assert [[step.id for step in level] for level in levels(plan)] == [["a", "b"], ["c"], ["d", "e"]]


def last(*steps):
    return {"possible": True, "goal": "Go", "writes": [], "steps": list(steps), "continue": False}


def test_the_schema_types_arguments_and_allows_references():
    schema = reply_schema(TOOLS)
    assert not faults(last(put("a", 1), put("b", "{{a.n}}"), put("c", "2")), schema)
    for wrong in (
        put("a", "one"),
        put("a", "{{'n': 1}}"),
        put("a", r"{{a\s}}"),
        {"id": "a", "tool": "other", "args": {}},
    ):
        assert faults(last(wrong), schema)


def test_a_planner_can_use_every_control():
    pick = {"id": "b", "description": "Pick from {{a}}", "output": record({"ns": {"type": "array"}})}
    each = put("c", "{{item}}", for_each="{{b.ns}}", when="item > `1`", on_error="continue")
    reply = {"possible": True, "goal": "Go", "writes": ["put"], "steps": [get("a"), pick, each], "continue": True}
    assert not faults(reply, reply_schema(TOOLS))
    plan = read_draft(reply, GROUNDS)
    assert (plan.continues, plan.steps[2].for_each, plan.steps[2].on_error) == (True, "{{b.ns}}", "continue")


def test_a_planner_can_list_items_itself_and_describe_a_call():
    reply = last(put("a", "{{item}}", for_each=[1, 2], description="Put both"))
    assert not faults(reply, reply_schema(TOOLS))
    (step,) = read_draft(reply, GROUNDS).steps
    assert (step.for_each, step.description) == ([1, 2], "Put both")


def test_a_plan_file_is_read_without_its_settings():
    settings = {"gate": "first_write", "on_failure": "undo", "eager": True, "inputs": {"a": 1}}
    plan = read_draft({"goal": "Go", "steps": [get("a"), put("b", depends_on=["a"], when=None)], **settings}, GROUNDS)
    assert (plan.goal, plan.gate, plan.on_failure, plan.eager, plan.inputs) == ("Go", None, None, None, {})


def test_a_plan_may_be_impossible_or_needless():
    assert read_draft({"possible": False, "steps": [], "result": "no such tool"}, GROUNDS) == Impossible("no such tool")
    assert isinstance(read_draft({"possible": False, "steps": [get("a")]}, GROUNDS), Impossible)
    assert read_draft({"steps": [], "result": "Already done"}, GROUNDS).result == "Already done"


def test_a_result_that_reads_no_step_is_not_believed():
    assert read_draft({"steps": [get("a")], "result": "It was 5."}, GROUNDS).result is None
    assert read_draft({"steps": [get("a")], "result": "It was {{a}}."}, GROUNDS).result == "It was {{a}}."


def test_a_later_stage_may_answer_from_what_it_has_seen():
    later = replace(GROUNDS, finished={"looked"})
    assert read_draft({"steps": [get("a")], "result": "It was 5."}, later).result == "It was 5."


def test_a_planner_that_writes_a_placeholder_is_told_to_copy_the_value():
    with pytest.raises(JalonError, match="copy any other value"):
        read_draft({"steps": [put("a", "{{amount}}")]}, GROUNDS)


def test_a_step_without_an_id_gets_a_free_one():
    plan = read_draft({"steps": [{"tool": "get"}, get("s2")]}, ValidationContext(TOOLS, finished=["s1"]))
    assert [step.id for step in plan.steps] == ["s3", "s2"]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ([], "JSON object"),
        ({}, "no steps"),
        ({"steps": [], "result": "Later", "continue": True}, "no steps"),
        ({"steps": "get"}, "steps"),
        ({"writes": ["put"], "steps": [get("a")]}, "names put, which no step calls"),
        ({"steps": [3]}, "steps"),
        ({"steps": [{"id": "a", "tool": "put"}]}, '"n" is required'),
        ({"steps": [{"id": "a", "tool": "put", "description": "Put it"}]}, '"n" is required'),
        ({"steps": [put("a", "{{b}}"), get("b")]}, "cycle"),
    ],
)
def test_a_bad_draft_is_refused_with_its_fault_named_once(reply, fault):
    with pytest.raises(JalonError, match=fault) as raised:
        read_draft(reply, GROUNDS)
    assert len(str(raised.value).splitlines()) == 1


def test_a_decimal_argument_is_a_number_or_a_reference_and_never_a_word():
    @tool(name="put")
    def pay(n: Decimal) -> None:
        """Pay."""

    tools = TOOLS | {"put": pay.spec}
    assert not faults(last(put("a", 1.5), put("b", "{{a.n}}")), reply_schema(tools))
    assert faults(last(put("a", "all")), reply_schema(tools))
    assert read_draft({"steps": [put("a", "12.50")]}, ValidationContext(tools)).steps[0].args == {"n": "12.50"}
    with pytest.raises(JalonError, match="all"):
        read_draft({"steps": [put("a", "all")]}, ValidationContext(tools))
