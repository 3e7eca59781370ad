from decimal import Decimal
from enum import Enum
from typing import Annotated

import pytest
from pydantic import Field

from jalon.activities import tool
from jalon.core import JalonError
from jalon.core.approvals.shown import PlannedCall
from jalon.starter.inbox.fields import changes, fields_of


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


@tool
def ship(
    order: str,
    count: Annotated[int, Field(le=9)],
    price: Decimal,
    speed: Speed,
    gift: bool,
    note: str | None,
    lines: list[int],
    tracking: str,
) -> None:
    """Ship an order."""


ARGS = {"order": "007", "count": 1, "price": "2.50", "speed": "slow", "gift": False, "note": "a\r\nb", "lines": [1]}
CALL = PlannedCall(id="s", step="s", tool="ship", args=ARGS | {"tracking": "{{t}}"}, unknown={"tracking": "from t"})
FIELDS = list(fields_of(CALL, ship.spec.described_parameters))
UNTOUCHED = {each.name: each.text for each in FIELDS}


def test_each_parameter_gets_the_control_that_fits_it():
    assert [each.control for each in FIELDS] == ["line", "number", "number", "choice", "choice", "text", "json", "line"]
    assert (FIELDS[1].hint, FIELDS[4].choices) == ("(at most 9)", (("true", "Yes"), ("false", "No")))
    assert changes(FIELDS, UNTOUCHED) == {}


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("order", "008", "008"),
        ("count", " 3 ", 3),
        ("price", "0.10", "0.10"),
        ("speed", '"fast"', "fast"),
        ("gift", "true", True),
        ("note", "", None),
        ("lines", "[1, 2]", [1, 2]),
        ("tracking", "X1", "X1"),
    ],
)
def test_only_what_was_changed_is_read_back(name, typed, value):
    assert changes(FIELDS, UNTOUCHED | {name: typed}) == {name: value}


@pytest.mark.parametrize(("name", "typed"), [("price", "1,250"), ("count", ""), ("price", "NaN"), ("lines", "[1,")])
def test_what_cannot_be_read_is_named(name, typed):
    with pytest.raises(JalonError, match=f"{name.capitalize()} must be"):
        changes(FIELDS, UNTOUCHED | {name: typed})
