import asyncio
from datetime import timedelta
from uuid import uuid4

import pytest
from temporalio.client import ScheduleOverlapPolicy
from temporalio.service import RPCError

from jalon.core import JalonError
from jalon.starter import Jalon
from jalon.worker import JalonPlugin
from jalon.worker.schedules import keep_in_step
from tests.support.panels import fact, saying

PLAN = "steps: [{id: note, tool: file_write, args: {path: note.txt, content: '{{input.text}}'}}]"


async def eventually(check):
    while not (found := await check()):
        await asyncio.sleep(0.05)
    return found


@pytest.fixture
async def keep(client, tmp_path):
    """Keeps a task queue's schedules as a worker with these settings would, and removes them afterwards."""
    (tmp_path / "plan.yaml").write_text(PLAN)
    made = set()

    async def keep(queue, **settings):
        plugin = JalonPlugin(home=tmp_path, agents={"a": {"tools": ["file_write"]}}, **settings)
        made.update(ids := await keep_in_step(client, queue, plugin.resources, plugin.schedules))
        return ids

    keep.nightly = {"cron": "30 2 * * *", "plan": str(tmp_path / "plan.yaml"), "inputs": {"text": "hi"}}
    yield keep
    await asyncio.gather(*(client.get_schedule_handle(id).delete() for id in made), return_exceptions=True)


async def test_schedules_are_created_updated_and_removed(client, keep):
    queue, hourly = uuid4().hex, saying("shelf", freshness=60, every="1h")
    (neighbour,) = await keep(f"{queue}/run", schedules={"nightly": keep.nightly})
    ids = await keep(queue, schedules={"nightly": keep.nightly}, specialists=[hourly, saying("live")])
    nightly, shelf = map(client.get_schedule_handle, ids)
    assert (await nightly.describe()).schedule.policy.overlap == ScheduleOverlapPolicy.SKIP
    await shelf.pause()

    async def all_listed():
        return {*ids, neighbour} <= {each.id async for each in await client.list_schedules()}

    await eventually(all_listed)
    await keep(queue, specialists=[saying("shelf", freshness=60, every="2h")])
    schedule = (await shelf.describe()).schedule
    assert (schedule.spec.intervals[0].every, schedule.state.paused) == (timedelta(hours=2), True)
    with pytest.raises(RPCError):
        await nightly.describe()
    assert await client.get_schedule_handle(neighbour).describe()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cron": "nightly"}, "Check its `cron`"),
        ({"timezone": "Paris"}, "`timezone`"),
        ({"plan": "missing.yaml"}, "no such file"),
        ({"inputs": {}}, "text"),
        ({"agent": "b"}, "unknown agent"),
        ({"plan": None, "request": "Tidy up"}, "needs a model"),
    ],
)
async def test_a_schedule_that_could_never_run_is_refused_by_name(keep, change, message):
    with pytest.raises(JalonError, match=f'schedule "nightly".*{message}'):
        await keep(uuid4().hex, schedules={"nightly": keep.nightly | change})


async def test_a_hosts_worker_logs_a_bad_schedule_and_goes_on(rehearse, caplog):
    jalon = await rehearse(schedules={"nightly": {"cron": "@daily", "plan": "missing.yaml"}}, keeps_schedules=True)
    await eventually(lambda: asyncio.to_thread(lambda: 'schedule "nightly"' in caplog.text))
    assert (
        await (await jalon.start(plan={"steps": [], "result": "up"}, tier="bounded_autonomous")).result()
    ).result == "up"


async def test_a_worker_starts_its_schedules_and_skips_while_a_run_is_open(client, keep, tmp_path):
    (tmp_path / "jalon.yaml").write_text(
        "agents: {a: {tools: [file_write]}}\n"
        "schedules: {often: {cron: '@every 1s', plan: plan.yaml, inputs: {text: hi}}}"
    )
    plugin = JalonPlugin.from_config(tmp_path, specialists=[saying("shelf", fact(), freshness=60, every="1h")])
    jalon = Jalon(client, uuid4().hex, store=plugin.store)
    often, shelf = (
        client.get_schedule_handle(f"jalon/{jalon.task_queue}/{id}") for id in ("run/often", "refresh/shelf")
    )

    async def skipped():
        return (await often.describe()).info.num_actions_skipped_overlap

    async with jalon.worker(plugin):
        (run,) = await eventually(lambda: jalon.list("waiting"))
        await eventually(skipped)
        await eventually(lambda: asyncio.to_thread(plugin.store.findings.get, "shelf"))
        assert (await often.describe()).info.num_actions == 1
        await asyncio.gather(often.delete(), shelf.delete())
        await jalon.get(run.id).approve()
        assert (await jalon.get(run.id).result()).status == "completed"
    assert (tmp_path / "note.txt").read_text() == "hi"
