"""What a real deployment has and the local server lacks: partitions, Worker Versioning, a pooler and a standby."""

from contextlib import AsyncExitStack, closing, suppress

import psycopg
import pytest
from temporalio import workflow
from temporalio.api.workflowservice.v1 import SetWorkerDeploymentCurrentVersionRequest
from temporalio.client import Client
from temporalio.common import VersioningBehavior, WorkerDeploymentVersion
from temporalio.service import RPCError
from temporalio.worker import Worker, WorkerDeploymentConfig

from jalon.activities.store.store import Store
from jalon.starter import Jalon
from jalon.starter.cli.actions.verify import verify_journals
from jalon.starter.cli.commands.registration import Exit
from jalon.starter.server import LocalServer
from jalon.worker import JalonPlugin
from tests.activities.store.batches import append, told
from tests.support.bank import plan, step
from tests.support.postgres import Server, database, free_port, pooled
from tests.support.processes import eventually

PAYMENTS = plan(*(step(f"pay{number}", "pay", to=f"payee {number}") for number in range(8)))


@workflow.defn(sandboxed=False)
class HostWorkflow:
    @workflow.run
    async def run(self) -> None: ...


@pytest.fixture(scope="module")
def stock_server(tmp_path_factory):
    partitions = [f"matching.numTaskqueue{kind}Partitions=4" for kind in ("Read", "Write")]
    server = LocalServer(tmp_path_factory.mktemp("stock"), usual_ports=False, tuned=False, settings=partitions)
    yield server.ensure()[0]
    server.stop()


@pytest.fixture
async def client(stock_server):
    return await Client.connect(stock_server.address)


def versioned(name, default=VersioningBehavior.UNSPECIFIED):
    return WorkerDeploymentConfig(WorkerDeploymentVersion(name, "1"), True, default)


@pytest.mark.timeout(50)  # after a minute, a worker asks again and may come to another partition
async def test_every_worker_is_seen_whichever_partition_it_asks(client, stock_server):
    async with AsyncExitStack() as workers:
        for number in range(12):
            own = await Client.connect(stock_server.address)
            worker = Worker(own, task_queue="wide", workflows=[HostWorkflow], identity=f"1@host-{number}")
            await workers.enter_async_context(worker)
        jalon = Jalon(client, "wide")
        for number in range(12):
            await eventually(lambda number=number: jalon.has_worker(f"host-{number}"), 0.2)
        assert not await jalon.has_worker("another-host")


@pytest.mark.parametrize(
    ("default", "behaviour"),
    [(VersioningBehavior.UNSPECIFIED, VersioningBehavior.AUTO_UPGRADE), (VersioningBehavior.PINNED,) * 2],
)
async def test_a_worker_with_worker_versioning_carries_out_a_run(client, bank, tmp_path, default, behaviour):
    name, plugin = f"versioned-{default.name}", JalonPlugin(tools=bank.tools, home=tmp_path)
    jalon = Jalon(client, name, store=plugin.store)

    async def made_current():
        request = SetWorkerDeploymentCurrentVersionRequest(namespace="default", deployment_name=name, build_id="1")
        with suppress(RPCError):  # until the server has heard of the worker
            return await client.workflow_service.set_worker_deployment_current_version(request)

    with closing(plugin.store):
        async with Worker(client, task_queue=name, plugins=[plugin], deployment_config=versioned(name, default)):
            await eventually(made_current, 0.2)
            run = await jalon.start(plan=plan(step("pay", "pay", to="ann")), tier="long_autonomous")
            assert ((await run.result()).status, len(bank.paid), await jalon.has_worker()) == ("completed", 1, True)
    described = await client.get_workflow_handle(run.id).describe()
    assert described.raw_info.versioning_info.behavior == behaviour


async def test_the_hosts_workflows_still_have_to_declare_their_versioning(client, tmp_path):
    plugins = [JalonPlugin(home=tmp_path)]
    with pytest.raises(ValueError, match="HostWorkflow must specify a versioning behavior"):
        Worker(
            client, task_queue="host", workflows=[HostWorkflow], plugins=plugins, deployment_config=versioned("host")
        )


@pytest.fixture
def pooler():
    with database() as direct, pooled(direct) as url:
        yield url


async def test_a_store_works_through_pgbouncer_in_transaction_mode(pooler, rehearse, bank, tmp_path):
    for number in range(2):  # the second finds whatever the first has left in the pooler's session
        with closing(Store(pooler, tmp_path)) as store:
            for attempt in range(1, 9):
                assert store.claims.revoke(f"key {number}", run="run", attempt=attempt).attempt == attempt
    jalon = await rehearse(store=pooler)
    report = await (await jalon.start(plan=PAYMENTS, tier="long_autonomous")).result()
    assert (report.status, len(bank.paid)) == ("completed", 8)
    assert jalon.store.journal.verify(report.id, jalon.store.keys.trusted()).complete


def test_a_store_with_several_hosts_passes_over_one_that_is_down_and_one_that_takes_no_writes(tmp_path):
    with database() as url, Server() as standby:
        primary, name = url.removeprefix("postgresql://jalon@").split("/")
        with psycopg.connect(standby.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            connection.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        several = f"postgresql://jalon@127.0.0.1:{free_port()},127.0.0.1:{standby.port},{primary}/{name}"
        with closing(Store(several, tmp_path)) as store, closing(Store(url, tmp_path)) as same:
            assert store.id == same.id


def test_audit_verify_does_not_call_another_workers_journals_broken(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("JALON_STORE", file := str(tmp_path / "shared.db"))
    monkeypatch.setenv("JALON_HOME", str(tmp_path / "auditor"))
    (tmp_path / "jalon.yaml").write_text("{}")
    with closing(Store(file, tmp_path / "worker")) as store:
        for run in ("one", "two"):
            append(store, told(0, 2), run=run)
    assert verify_journals(None, None, None, tmp_path, (), as_json=False) == Exit.FAILED
    said = " ".join("".join(capsys.readouterr()).split())
    assert "none broken, 2 not verified" in said
    assert store.keys.signer.id in said
