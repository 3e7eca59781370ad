"""The runbook, with its worker killed in each wait, and its last write refused."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from jalon.activities.store.audit import tree_breaches
from tests.support.bank import until
from tests.support.cli import PROGRAM
from tests.support.processes import running

EXAMPLE = Path(__file__).parents[2] / "examples/runbook"


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.port", "*.log"))
    with subprocess.Popen([sys.executable, "service.py"], cwd=tmp_path, stdout=subprocess.PIPE) as service:
        assert b"listens" in service.stdout.readline()
        yield tmp_path
        service.kill()


async def test_it_outlives_its_worker_in_each_wait_and_a_retry_finishes_it(folder):
    (folder / "freeze").touch()
    (folder / "stuck").touch()
    async with running(folder, **YAML().load(folder / "jalon.yaml")) as cluster:

        async def jalon(*arguments):
            environment = {"TEMPORAL_ADDRESS": cluster.address, "TEMPORAL_CONFIG_FILE": "/dev/null"}
            command = [PROGRAM, *arguments]
            done = await asyncio.to_thread(subprocess.run, command, cwd=folder, env=environment, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()

        async def kill_in(step):
            await until(run, lambda report: [wait.step for wait in report.waits] == [step])
            cluster.crash_workers()
            assert [wait.step for wait in (await run.report()).waits] == [step]

        await cluster.start_worker()
        run = await cluster.jalon.start(plan=folder / "deploy.yaml", id="deploy-2")
        await run.approve((await run.next_gate()).id)
        await kill_in("grace")
        cluster.spawn_worker()
        await kill_in("healthy")
        (folder / "stuck").unlink()
        cluster.spawn_worker()
        await kill_in("checks")
        cluster.spawn_worker()
        await jalon("send", "deploy-2", "checks", "--data", '{"passed": true}', "--detach")
        report = await run.result()
        assert (report.status, "change freeze" in report.steps["enable"].error) == ("failed", True)

        (folder / "freeze").unlink()
        await jalon("retry", "deploy-2", "--yes")

        report = await cluster.jalon.get("deploy-2-retry-1").result()
        assert report.result == {"version": "2", "in_service": True, "healthy": True}
        assert [name for name, step in report.steps.items() if not step.kept] == ["enable"]
        assert (folder / "changes.log").read_text().splitlines() == [
            'web-1 {"in_service": false}',
            'web-1 {"version": "2"}',
            'web-1 {"in_service": true}',
        ]
        assert [tree_breaches(cluster.store.journal, each) for each in (run.id, report.id)] == [[], []]
