"""Runs that share a thread."""

import pytest

from jalon.core import JalonError
from jalon.starter.testing import play
from tests.support.bank import plan, step

UP_TO_TEN = {"rules": [{"tool": "pay", "when": "sum(calls[*].amount) <= 10", "then": "allow"}]}


async def test_a_thread_lists_its_own_runs_newest_first(rehearse):
    jalon = await rehearse()
    for id, thread in ("one", "ann"), ("two", "bob"), ("three", "ann"), ("four", None):
        run = await jalon.start(plan=plan(step("a", "echo")), id=f"thread-{id}", thread=thread, gate="first_write")
        assert (await run.result()).thread == thread
    listed = await jalon.list(thread="ann")
    assert [(each.id, each.thread) for each in listed] == [("thread-three", "ann"), ("thread-one", "ann")]
    assert await jalon.list("failed", thread="ann") == []
    with pytest.raises(JalonError, match="a thread's name has 1 to 120"):
        await jalon.start("anything", thread="")


async def test_running_totals_span_a_thread(rehearse, bank):
    jalon = await rehearse(policy=UP_TO_TEN)
    six = plan(step("a", "pay", to="ann", amount=6))
    await play(await jalon.start(plan=six, thread="ann"))
    await play(await jalon.start(plan=six, thread="bob"))
    assert (await play(await jalon.start(plan=six, thread="ann"), "reject")).status == "rejected"
    assert len(bank.paid) == 2
