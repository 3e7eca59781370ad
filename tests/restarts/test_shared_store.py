"""Two worker processes on one PostgreSQL store."""

import asyncio

import pytest

from benchmarks.faults.tools import effects
from tests.support.bank import until
from tests.support.postgres import Server
from tests.support.scenarios import call, staged


@pytest.fixture(scope="module")
def postgres():
    with Server() as server:
        yield server


@pytest.fixture
async def stage(tmp_path, postgres):
    with postgres.database() as url:
        async with staged(tmp_path, store=url) as stage:
            yield stage


async def test_two_workers_share_fifty_runs(stage):
    workers = await asyncio.gather(stage.cluster.start_worker(), stage.cluster.start_worker())
    names = [f"write-{number}" for number in range(50)]
    runs = [await stage.start(call(f"{name}-read", "read"), call(name, "plain", f"{name}-read")) for name in names]
    for run in runs:
        await stage.finished(run)
    assert stage.times(*names) == [1] * 50
    assert {entry.pid for entry in stage.ledger.entries()} == {worker.pid for worker in workers}


async def test_a_run_waits_for_its_store_says_so_and_loses_nothing(stage, postgres):
    await stage.cluster.start_worker()
    stage.ledger.hold("read", "began")
    reading = await stage.start(call("read", "read"), call("later", "plain", "read"))
    await stage.reached("read", "began")
    writing = await stage.held("write", "plain", "acted")
    gated = await stage.start(call("gated", "plain"), tier="assisted")
    gate = await gated.next_gate()

    postgres.stop()
    try:
        stage.ledger.release()
        approval = asyncio.create_task(gated.approve(gate.id, by="ann"))
        for run in (reading, gated, writing):
            await until(run, lambda report: "waiting for the store" in (report.notice or ""))
        assert stage.times("later", "gated", moment="began") == [0, 0]
    finally:
        postgres.start()

    await approval
    await until(gated, lambda report: not report.gates)
    reports = [await stage.finished(run) for run in (reading, writing, gated)]
    assert stage.times("later", "write", "gated") == [1, 1, 1]
    assert (reports[1].steps["write"].output, reports[2].decisions[0].by) == ("write", "ann")


async def test_a_stalled_write_opens_a_gate_that_closes_when_its_worker_wakes(stage):
    stalled = await stage.cluster.start_worker()
    tools = ("plain", "checked")  # that the check finds nothing proves nothing while the attempt may still go on
    runs = await asyncio.gather(*(stage.held(tool, tool, "began") for tool in tools))
    stalled.stall()
    stage.ledger.release()
    await stage.cluster.start_worker()
    assert [(await run.next_gate()).kind for run in runs] == ["unknown_write"] * 2

    stalled.wake()

    for run, tool in zip(runs, tools, strict=True):
        await until(run, lambda report: not report.gates)
        report = await stage.finished(run)
        assert (report.steps[tool].output, report.decisions, effects(stage.ledger, tool, tool)) == (tool, (), 1)
        assert [event["how"] for event in stage.events(run, "gate_closed")] == ["settled"]
