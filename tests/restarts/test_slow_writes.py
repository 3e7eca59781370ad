"""A write that is alive and well is left to finish, whatever happens around it."""

import asyncio
import signal

from jalon.workflows.engine.activity_runner import HEARTBEAT_TIMEOUT
from tests.support.processes import eventually
from tests.support.scenarios import through


async def a_slow_write_finishes(stage, name, tool):
    run = await stage.held(name, tool, "began")
    yield
    assert (await stage.finished(run)).steps[name].output == name
    assert stage.times(name, moment="began") == stage.times(name, moment="returned") == [1]
    assert not stage.events(run, "gate_opened")


async def test_a_slow_write_outlives_an_outage_of_the_server(stage):
    cluster = stage.cluster

    async def long_given_up(run):
        """Temporal has timed the write out, and its worker has had the time to hear of that."""
        description = await cluster.jalon.client.get_workflow_handle(run.id).describe()
        return any(
            each.activity_type.name != "jalon.write"
            and each.last_heartbeat_time.ToDatetime() - each.last_started_time.ToDatetime() > HEARTBEAT_TIMEOUT * 0.8
            for each in description.raw_description.pending_activities
        )

    async def outage():
        runs = await cluster.jalon.list()
        await cluster.crash_server()
        await asyncio.sleep(HEARTBEAT_TIMEOUT.total_seconds())
        await cluster.restart_server()
        for run in runs:
            await eventually(lambda run=run: long_given_up(run), 0.2)
        stage.ledger.release()

    await cluster.start_worker()
    await through(outage, *(a_slow_write_finishes(stage, tool, tool) for tool in ("plain", "plain_async")))


async def test_sigterm_and_ctrl_c_let_a_write_finish(stage):
    worker = await stage.cluster.start_worker()
    for order in (signal.SIGTERM, signal.SIGINT):

        async def stop(order=order):
            nonlocal worker
            worker.send(order)
            leaving, worker = worker, await stage.cluster.start_worker()
            assert leaving.alive
            stage.ledger.release()
            await eventually(lambda: not leaving.alive)
            assert leaving.exit_code == 0

        writes = (a_slow_write_finishes(stage, f"{tool}-{order.name}", tool) for tool in ("plain", "plain_async"))
        await through(stop, *writes)


async def test_a_stall_of_three_seconds_repeats_nothing(stage):
    worker = await stage.cluster.start_worker()
    runs = []
    for number in range(5):  # so that the stall meets each at another point between its heartbeats
        runs.append(await stage.held(f"read-{number}", "read", "began"))
        await asyncio.sleep(0.8)
    worker.stall()
    await asyncio.sleep(3)
    worker.wake()
    stage.ledger.release()
    for run in runs:
        await stage.finished(run)
    assert stage.times(*(f"read-{number}" for number in range(5)), moment="began") == [1] * 5
