import re

import pytest

from jalon.core.plans.plan import Step
from jalon.core.plans.references import BadReference, holds, names_in, resolve, sources

SCOPE = {
    "order": {"id": "A", "total": 12.5, "note": None, "paid": False, "lines": [{"sku": "x"}, {"sku": "y"}]},
    "orders": [{"id": "1", "status": "open", "paid": True}, {"id": "2", "status": "sent", "rush": True}],
    "get-user": {"prénom": "Zoé", "bio": "{{order.id}}"},
    "my step": 1,
    "007": {"name": "Bond"},
    "skipped": None,
    "failed": {"error": "no route"},
    "wanted": "sent",
    "input": {"order": 2},
    "item": {"id": "1"},
}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{order.total}}", 12.5),
        ("{{ order.note }}", None),
        ("{{skipped}}", None),
        ("${{order.total}} for {{order.lines[-1]}}, {{order.paid}}", '$12.5 for {"sku":"y"}, false'),
        ({"{{order.id}}": ["{{order.id}}", 1]}, {"A": ["A", 1]}),
        ("{{get-user.bio}}", "{{order.id}}"),
        ("{{get-user.prénom}}", "Zoé"),
        ('{{"my step"}}', 1),
        ("{{007.name}}", "Bond"),
        ("{{ '{{' }}name}}", "{{name}}"),
        ("{{order.{a: {b: id}}}}", {"a": {"b": "A"}}),
        ('{"a": {{order.total}}}', '{"a": 12.5}'),
        ("{{order.lines[*].sku}}", ["x", "y"]),
        ("{{orders[1:].id}}", ["2"]),
        ("{{[orders, orders][].id}}", ["1", "2", "1", "2"]),
        ("{{order.lines[0].*}}", ["x"]),
        ("{{sort_by(orders, &status)[-1].id}}", "2"),
        ("{{orders[?rush].id}}", ["2"]),
        ("{{orders[?paid == true].id | [0]}}", "1"),
        ('{{orders[?status == "open"].id}}', ["1"]),
        ("{{orders[?status == 'lost']}}", []),
        ("{{orders[*].error}}", []),
        ("{{orders[?id == input.order].status}}", ["sent"]),
        ("{{orders[?id == item.id].status}}", ["open"]),
        ("{{orders[?status == $.wanted].id}}", ["2"]),
        ("{{order.coupon.code || skipped.x || 'none'}}", "none"),
        ("{{not_null(input.limit, 10)}}", 10),
    ],
)
def test_a_reference_resolves(template, expected):
    assert resolve(template, SCOPE) == expected


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{order.totl}}", 'order has no field "totl" (did you mean "total"?); its fields: id, total'),
        ("For {{order.lines[2].sku}}", "order.lines has no item [2]: its length is 2"),
        ("{{orders.id}}", "write orders[0].id"),
        ("{{order.note.text}}", "order.note is null"),
        ("{{skipped.id}}", 'step "skipped" gave null or was skipped'),
        ("{{skipped[*].id}}", "skipped is null, not a list"),
        ("{{failed.id}}", "no route"),
        ("{{ordr}}", 'did you mean "order"'),
        ("{{orders[*].idd}}", "their fields: id, status, paid, rush"),
        ("{{orders[?status == 'lost'] | [0].id}}", "its length is 0"),
        ("{{orders[?status == wanted]}}", "$.wanted"),
        ("{{orders[?id == input.ordr]}}", 'input has no field "ordr"'),
        ("{{order.{a: idd}}}", 'no field "idd"'),
        ("{{length(order.total)}}", "length() takes"),
        ("{{lenght(orders)}}", 'did you mean "length"'),
        ("{{order.total + 1}}", "no arithmetic"),
        ("{{order.id > 3}}", "cannot be put in order"),
        ("{{order.id", "never closed"),
        ("{{}}", "not a JMESPath expression"),
        ("{{@}}", "must start from"),
        ("{{" + "(" * 2000 + "a" + ")" * 2000 + "}}", "not a JMESPath expression"),
    ],
    ids=lambda text: text[:30],
)
def test_a_reference_that_leads_nowhere_names_the_cause(template, cause):
    with pytest.raises(BadReference, match=re.escape(cause)):
        resolve(template, SCOPE)


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("order.total > 12", True),
        ("{{order.total > `12.5`}}", False),
        ("{{order.total}} >= -1.5 && {{order.id}} == 'A'", True),
        ("!order.paid", True),
        ("order.paid == false", True),
        ("order.coupon == null", True),
        ("skipped && skipped.id", False),
        ("orders[?status == 'lost']", False),
        ("failed.error", True),
        ("order.error", False),
        ("True", True),
        ("false", False),
        ("`0`", True),
    ],
)
def test_a_condition_is_read_as_people_write_it(when, expected):
    assert holds(when, SCOPE) is expected


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("order.stauts != 'sent' || order.paid", 'no field "stauts"'),
        ("'{{order.id}}' == 'A'", "inside quotes"),
        ("order.paid and order.id", "&&"),
        ("order.id = 'A'", "=="),
    ],
)
def test_a_mistyped_condition_is_an_error_and_not_a_guess(when, cause):
    with pytest.raises(BadReference, match=cause):
        holds(when, SCOPE)


def test_only_roots_are_names():
    template = ["{{a[?b == $.c].d | e}} {{sort_by(f, &g)}}", {"h": "{{ {i: j.k, l: m[*].n} }}"}, "{{ broken"]
    assert names_in(template) == {"a", "c", "f", "j", "m"}


def test_sources_cover_every_part_of_a_step_but_its_item():
    step = Step(
        id="s", args={"x": "{{a}} {{item}}"}, description="{{b}}", for_each="{{c[?d == input.e]}}", when="f > 1"
    )
    assert sources(step) == ("a", "b", "c", "input", "f")
