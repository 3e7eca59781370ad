import pytest

from jalon.core.plans.references import BadReference, resolve

SCOPE = {
    "bills": [{"id": "a", "due": "9.50"}, {"id": "b", "due": "100.00"}, {"id": "c", "due": "20.10"}],
    "limit": "20.00",
    "paris": "2026-03-01T10:00:00+01:00",
    "london": "2026-03-01T09:30:00Z",
    "ids": ["1042", "007"],
    "numbers": [1042, 3],
    "names": ["10 Downing", "9 Elm"],
    "huge": ["1e300", "1e-999999999"],
}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("bills[?due > $.limit].id", ["b", "c"]),
        ("bills[0].due <= bills[1].due", True),
        ("bills[?due > 20].id", ["b", "c"]),
        ("'0.30000000000000000001' > '0.3'", True),
        ("max_by(bills, &due).id", "b"),
        ("min_by(bills, &due).id", "a"),
        ("sort_by(bills, &due)[*].id", ["a", "c", "b"]),
        ("max(bills[*].due)", "100.00"),
        ("sort(bills[*].due)", ["9.50", "20.10", "100.00"]),
        ("sum(bills[*].due)", "129.60"),
        ("avg(bills[*].due)", 43.2),
        ("paris < london", True),
        ("max([paris, london])", "2026-03-01T09:30:00Z"),
        ("contains(ids, 1042)", True),
        ("contains(numbers, '1042')", True),
        ("contains(ids, '7')", False),
        ("ids[1] == '7'", False),
        ("sort(names)", ["10 Downing", "9 Elm"]),
        ("sum(numbers)", 1045),
        ("max(numbers)", 1042),
    ],
)
def test_amounts_and_moments_in_text_count_by_their_value(expression, expected):
    assert resolve("{{" + expression + "}}", SCOPE) == expected


@pytest.mark.parametrize("expression", ["sum(names)", "sum(huge)", "max_by(ids, limit)"])
def test_what_is_no_amount_is_still_refused(expression):
    with pytest.raises(BadReference, match="takes"):
        resolve("{{" + expression + "}}", SCOPE)
