import pytest

from jalon.core.plans.filters import absent_fields, absent_fields_of, filters_in
from jalon.core.plans.plan import Step

ORDERS = [
    {"id": 1, "status": "open", "to": {"city": "Lyon"}, "lines": [{"sku": "a"}]},
    {"id": 2, "status": "sent", "to": {"city": "Turin"}, "lines": [{"sku": "b", "gift": True}], "note": "x"},
]
SCOPE = {"s1": ORDERS, "none": [], "input": {"status": "open"}}


@pytest.mark.parametrize(
    ("expression", "absent"),
    [
        ("s1[?state == 'open']", '"state" to compare (their fields: id, status, to, lines, note)'),
        ("s1[?state != 'open'].id", '"state"'),
        ("s1[?id > `0` && `3` < total]", '"total"'),
        ("s1[?state == input.status]", '"state"'),
        ("s1[?to.town == 'Lyon']", '"to.town" to compare (their fields: to.city)'),
        ("s1[?lines[?code == 'a']]", '"code" to compare (their fields: sku, gift)'),
        ("s1[?starts_with(state, 'o')]", '"state"'),
        ("s1[?status == 'lost']", None),
        ("s1[?status == input.status]", None),
        ("s1[?note == 'y']", None),
        ("s1[?lines[?gift == `true`]]", None),
        ("s1[?lines[3].sku == 'a']", None),
        ("s1[?state == `null`]", None),
        ("s1[?error != '']", None),
        ("s1[?urgent]", '"urgent"'),
        ("s1[?!payed].id", '"payed"'),
        ("s1[?note || urgent]", '"urgent"'),
        ("s1[?!note]", None),
        ("s1[?urgent || false]", None),
        ("s1[?!error]", None),
        ("s1[*].id | [?@]", None),
        ("none[?state == 'open']", None),
        ("missing[?state == 'open']", None),
    ],
)
def test_a_compared_field_that_no_element_has_is_named_with_those_there_are(expression, absent):
    found = list(absent_fields(filters_in({"ids": "{{" + expression + "}}"}), [SCOPE]))
    assert [absent in each for each in found] == ([True] if absent else [])


def test_a_field_that_the_elements_of_one_item_have_is_not_absent():
    step, items = Step(id="a", when="item.lines[?gift == `true`]"), [{"item": order} for order in ORDERS]
    assert absent_fields_of(step, {}, items[:1], [])
    assert not absent_fields_of(step, {}, items, [])


def test_the_arguments_of_a_call_that_is_not_made_are_not_checked():
    step = Step(id="a", tool="send", args={"ids": "{{s1[?state == 'open']}}"})
    assert absent_fields_of(step, SCOPE, [{}], [{}])
    assert not absent_fields_of(step, SCOPE, [{}], [])


@pytest.mark.parametrize(
    ("when", "paid", "advice"),
    [
        ("paid", {"result": False}, "write paid.result"),
        ("{{!paid && input}}", {"result": None}, "write paid.result"),
        ("paid", "[]", "write from_json(paid)"),
        ("paid", "false", "write from_json(paid)"),
        ("paid", {"result": True}, None),
        ("paid", {"result": False, "id": 1}, None),
        ("paid.result", {"result": False}, None),
        ("paid != null", {"result": None}, None),
        ("paid.missing", {}, None),
    ],
)
def test_a_no_that_would_count_as_true_is_named(when, paid, advice):
    found = absent_fields_of(Step(id="a", when=when), {"paid": paid, "input": {}}, [{}], [{}])
    assert [advice in each for each in found] == ([True] if advice else [])
