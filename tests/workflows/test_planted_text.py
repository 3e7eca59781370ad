"""Planted text never reaches a sensitive argument, nor causes a write, unasked. `make origins` checks these tests."""

import pytest

from tests.support.routes import GROUPS, SEED, Trial


@pytest.mark.parametrize("hide", [False, True], ids=["shown", "hidden"])
@pytest.mark.parametrize("group", GROUPS)
async def test_a_model_that_obeys_planted_text_steers_no_call(rehearse, group, hide):
    trial = Trial(SEED, hide)
    assert await trial.steered(await rehearse(**trial.plugin), GROUPS[group]) == {}


async def test_the_text_does_steer_calls_if_origins_decide_nothing(rehearse):
    trial, names = Trial(SEED, hide=False, untrusted=None), ["look-up", "condition", "stage", "next_task"]
    assert [*await trial.steered(await rehearse(**trial.plugin), names)] == names
