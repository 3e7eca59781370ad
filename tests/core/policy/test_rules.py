"""Which rule decides, and what a call then needs."""

from decimal import Decimal

import pytest

from jalon.activities import tool
from jalon.core import Agent, Invalid, JalonError, Options, Policy, Rule
from jalon.core.policy.checking import check_not_looser
from jalon.core.policy.conditions import exact
from jalon.core.policy.rules import as_numbers, ruling_on
from jalon.worker import JalonPlugin

SMALL, LARGE, BROKEN = "args.eur <= 20", "args.eur > 20", "args.usd <= 20"


def ruling(*policies):
    rules = [
        [
            Rule(tool="t", name=f"{p}.{n}", when=when, then=then, **dict(more))
            for n, (when, then, *more) in enumerate(each)
        ]
        for p, each in enumerate(policies)
    ]
    return ruling_on(rules, exact({"args": {"eur": 5}}), None)


@pytest.mark.parametrize(
    ("policies", "decision", "rule"),
    [
        ([[(SMALL, "allow"), (None, "deny")]], "allow", "0.0"),
        ([[(LARGE, "allow"), (None, "deny")]], "deny", "0.1"),
        ([[(LARGE, "deny")]], None, None),
        ([[(BROKEN, "allow")]], "ask", "0.0"),
        ([[(BROKEN, "allow"), (None, "deny")]], "deny", "0.1"),
        ([[(BROKEN, "ask"), (None, "allow")]], "ask", "0.0"),
        ([[(BROKEN, "deny"), (None, "allow")]], "deny", "0.0"),
        ([[(SMALL, "allow")], [(SMALL, "ask")]], "ask", "1.0"),
        ([[(SMALL, "deny")], [(SMALL, "allow")]], "deny", "0.0"),
        ([[], [(SMALL, "allow")]], None, None),
    ],
)
def test_the_first_match_decides_an_error_never_allows_and_the_stricter_policy_wins(policies, decision, rule):
    found = ruling(*policies)
    assert (found.decision, found.rule) == (decision, rule)


def test_every_demand_for_approvers_stands():
    first = [(BROKEN, "ask", ("approvers", ["leads"]))]
    found = ruling([*first, (None, "ask", ("approvers", ["finance"]))], [(None, "ask", ("quorum", 2))])
    assert [(each.among, each.quorum) for each in found.approvers] == [(("leads",), 1), (("finance",), 1), ((), 2)]


def test_text_is_a_number_only_where_the_tool_takes_a_decimal():
    @tool
    def credit(eur: Decimal, code: str) -> None: ...

    read = as_numbers({"eur": "2.50", "code": "007"}, credit.spec.parameters)
    assert read == {"eur": Decimal("2.5"), "code": "007"}


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"rules": [{"tool": "pai", "then": "deny"}]}, 'rule 1: unknown tool "pai".*"pay"'),
        ({"rules": [{"tool": "db.*", "then": "deny"}]}, 'unknown tool "db'),
        ({"rules": [{"tool": "pay", "when": "args.amont < 5", "then": "allow"}]}, "amont"),
        ({"rules": [{"tool": "pay", "when": "sum(calls[*].amont) < 5", "then": "allow"}]}, "amont"),
        ({"rules": [{"tool": "pay", "when": "amount < 5", "then": "allow"}]}, 'cannot read "amount"'),
        ({"rules": [{"tool": "pay", "when": "args.amount <", "then": "allow"}]}, "rule 1"),
        ({"tools": {"pay": {"sensitive": ["too"]}}}, "sensitive.*too"),
        ({"tools": {"pai": {"outward": True}}}, 'unknown tool "pai"'),
    ],
)
def test_a_policy_that_names_what_is_not_there_is_refused_at_load(bank, tmp_path, policy, message):
    with pytest.raises(Invalid, match=message):
        JalonPlugin(tools=bank.tools, policy=Policy(**policy), home=tmp_path)


@pytest.mark.parametrize(
    ("asked", "looser"),
    [
        ({}, False),
        ({"tier": "assisted"}, False),
        ({"budget": {"tool_calls": 9}}, False),
        ({"tier": "bounded_autonomous"}, True),
        ({"budget": {"tool_calls": 11}}, True),
        ({"budget": "permissive"}, True),
    ],
)
def test_a_locked_tier_may_only_be_tightened(asked, looser):
    own = Agent(tier="supervised", budget={"tool_calls": 10})
    if looser:
        with pytest.raises(JalonError, match="lock_tier"):
            check_not_looser(own, own.given(Options(**asked)))
    else:
        assert check_not_looser(own, own.given(Options(**asked))) is None
