"""A program written against the release keeps working: nothing public goes, and nothing new is required."""

import pytest

from tests.released.surface import PARTS, breaks
from tests.released.workspace import HERE, run_module


@pytest.mark.parametrize("part", PARTS)
def test_the_released_surface_is_still_there(part):
    released = (HERE / "public" / f"{part}.txt").read_text().splitlines()
    assert released
    assert breaks(released, run_module("surface", part).splitlines()) == []


@pytest.mark.parametrize(
    ("today", "found"),
    [
        (["f", "f takes a", "f requires a", "f takes b"], []),
        (["f", "f takes a"], []),
        (["f", "f takes a", "g", "g takes a", "g requires a"], []),
        (["f"], ["gone: f takes a"]),
        (["f", "f takes a", "f takes b", "f requires b"], ["new: f requires b"]),
    ],
)
def test_only_a_loss_or_a_new_demand_is_a_break(today, found):
    assert breaks(["f", "f takes a", "f requires a"], today) == found
