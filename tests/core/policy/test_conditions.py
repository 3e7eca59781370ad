"""A rule's condition is exact, and is an error where a plan's would merely be false."""

import pytest

from jalon.core.policy.conditions import UNKNOWN, NotYetKnown, RuleError, exact, matches

SCOPE = exact(
    {
        "args": {
            "eur": 0.3,
            "to": "ann@example.com",
            "text": "20",
            "yes": True,
            "none": None,
            "tags": ["a"],
            "zero": 0,
        },
        "calls": [{"eur": 0.1, "to": "ann"}, {"eur": 0.2, "to": "bob"}],
        "context": {},
    }
)


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("sum(calls[*].eur) == args.eur", True),
        ("sum(calls[*].eur) <= 0.3", True),
        ("sum(calls[*].eur) < 0.3", False),
        ("sum(calls[?to == 'ann'].eur) == 0.1", True),
        ("max(calls[*].eur) == 0.2 && min(calls[*].eur) == 0.1", True),
        ("avg(calls[*].eur) == 0.15", True),
        ("length(calls) > 1", True),
        ("ceil(args.eur) == 1 && floor(args.eur) == 0 && abs(args.eur) == 0.3", True),
        ("ends_with(args.to, '@example.com')", True),
        ("contains(args.tags, 'b')", False),
        ("to_number(args.text) == 20", True),
        ("args.none == null", True),
        ("context.limit == null", True),
        ("(context.limit || 0) >= args.eur", False),
        ("(args.zero || 9) == 0", True),
        ("!args.yes", False),
    ],
)
def test_a_condition(when, expected):
    assert matches(when, SCOPE) is expected


@pytest.mark.parametrize(
    ("when", "error"),
    [
        ("args.usd <= 20", "args.usd is missing"),
        ("!(args.usd > 20)", "args.usd is missing"),
        ("context.role != 'guest'", "context.role is missing"),
        ("args.text <= 20", "compares text with a number"),
        ("args.text != 20", "compares text with a number"),
        ("args.yes == 1", "compares true or false with a number"),
        ("args.none <= 20", "compares null with a number"),
        ("sum(calls[*].usd) <= 20", "usd is missing"),
        ("sum(calls[*].to) <= 20", "takes numbers"),
        ("sum(args.eur[*]) <= 20", "needs a list"),
        ("to_number(args.to) <= 20", "cannot take text"),
    ],
)
def test_a_missing_value_or_a_wrong_type_is_an_error(when, error):
    with pytest.raises(RuleError, match=error):
        matches(when, SCOPE)


@pytest.mark.parametrize("when", ["args.eur <= 20", "sum(calls[*].eur) <= 20", "length(calls) < 3", "args == null"])
def test_a_value_that_is_not_known_yet_decides_nothing(when):
    with pytest.raises(NotYetKnown):
        matches(when, {"args": {"eur": UNKNOWN}, "calls": [UNKNOWN]})


def test_a_condition_that_needs_no_unknown_value_is_decided():
    assert not matches("args.to == 'bob' && args.eur < 5", {"args": {"to": "ann", "eur": UNKNOWN}})
