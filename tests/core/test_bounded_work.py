"""Expressions and schemas that could otherwise take all of a worker's time or memory."""

import json

import pytest

from jalon.core import parse_plan
from jalon.core.base.json_parts import encoded_parts
from jalon.core.base.values import encode
from jalon.core.base.work import Lengthy, TooMuchWork, briefly
from jalon.core.plans import evaluation
from jalon.core.plans.references import resolve
from jalon.core.plans.validation import ValidationContext, validate
from jalon.core.schemas import patterns, validator
from jalon.core.schemas.validation import conform, faults

pytestmark = pytest.mark.timeout(60)

SCOPE = {"a": "a", "rows": list(range(300)), "page": "x" * 2**20}


def nested(keyword, width=2, depth=40):
    steps = {f"d{n}": {keyword: [{"$ref": f"#/$defs/d{n + 1}"}] * width} for n in range(depth)}
    return {"$defs": steps | {f"d{depth}": {"type": "array"}}, "$ref": "#/$defs/d0"}


@pytest.mark.parametrize(
    "template",
    [
        "{{to_string(a" + " | [@,@]" * 40 + ")}}",
        "{{a" + " | {l: @, r: @}" * 40 + "}}",
        "{{a" + " | join('', [@,@])" * 40 + "}}",
        "{{rows" + " | [@,@][]" * 40 + "}}",
        "{{join(page, rows[*].to_string(@))}}",
        "{{rows[*].[$.page]}}",
        "{{rows[?$.rows[?$.rows[?$.rows[?@ < 0]]]]}}",
        "{{page}}" * 100,
        ["{{page}}"] * 100,
    ],
    ids=lambda template: str(template)[:30],
)
def test_an_expression_that_runs_away_is_stopped(template, monkeypatch):
    monkeypatch.setattr(evaluation, "_STEPS", 50_000)
    with pytest.raises(TooMuchWork):
        resolve(template, SCOPE)


def test_what_functions_make_is_bounded_before_it_is_gathered(monkeypatch):
    monkeypatch.setattr(evaluation, "_MADE_BYTES", 2**22)
    with pytest.raises(TooMuchWork):
        resolve("{{rows[:9].length(reverse($.page))}}", SCOPE)


def test_large_data_earns_a_pass_over_it(monkeypatch):
    monkeypatch.setattr(evaluation, "_STEPS", 100)
    rows = [{"id": n, "ok": n == 7} for n in range(5_000)]
    assert resolve("{{rows[?ok && id > 1].id}}", {"rows": rows}) == [7]


def test_only_long_work_asks_for_a_thread():
    assert briefly(lambda: resolve({"n": "{{length(rows[?@ > 9])}}"}, SCOPE)) == {"n": 290}
    with pytest.raises(Lengthy):
        briefly(lambda: resolve("{{rows[?$.rows[?@ < 0]]}}", SCOPE))
    with pytest.raises(Lengthy):
        briefly(lambda: faults(1, nested("anyOf")))


@pytest.mark.parametrize(
    "schema",
    [
        nested("anyOf"),
        nested("allOf", width=30) | {"$schema": "https://json-schema.org/draft/2020-12/schema"},
    ],
)
def test_a_schema_that_runs_away_is_a_fault(schema, monkeypatch):
    monkeypatch.setattr(validator, "_STEPS", 50_000)
    value = {} if "anyOf" in json.dumps(schema) else []
    assert "too much work" in faults(conform(value, schema), schema)[0]


def test_a_plan_with_such_a_schema_is_refused():
    plan = parse_plan(json.dumps({"steps": [{"id": "m", "description": "q", "output": nested("anyOf")}]}))
    (problem,) = validate(plan, ValidationContext({}, has_model=True)).problems
    assert "simplify it" in problem.message


def test_no_pattern_backtracks_for_long(monkeypatch):
    slow, text = "^([a-z]+[._]?)+@x$", "a" * 60 + "!"
    assert "must match" in faults(text, {"pattern": slow})[0]
    closed = {"patternProperties": {slow: {}}, "additionalProperties": False, "unevaluatedProperties": False}
    assert "is unknown" in faults({text: 1}, closed)[0]
    again = {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": slow, "items": {"$ref": "#"}}
    assert "must match" in faults([text], again)[0]
    monkeypatch.setattr(patterns, "_SECONDS", 0.05)
    assert "takes too long" in faults(text, {"pattern": "^(?=a)(a|aa)+$"})[0]


def test_unique_items_are_not_compared_in_pairs():
    rows = [{"id": n} for n in range(20_000)]
    assert faults([*rows, 1, True], {"uniqueItems": True}) == []
    assert faults([*rows, {"id": 7.0}], {"uniqueItems": True}) == ["the value must hold no item twice"]


def test_data_encoded_in_parts_has_the_same_bytes():
    rows = [{"é": n, "half": "\ud83d"} for n in range(6_000)]
    data = {"rows": rows, 'a "key"': [[], rows, {}], "by": dict.fromkeys(map(str, range(12_000))), "s": "x" * 3_000_000}
    assert len(parts := list(encoded_parts(data))) > 20
    assert b"".join(parts) == encode(data)
