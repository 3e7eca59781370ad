"""The plugin in someone else's worker."""

import asyncio
import json
import sqlite3
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import DataConverter
from temporalio.service import RPCError
from temporalio.worker import Worker

from jalon.starter import Jalon
from jalon.starter.testing import play
from jalon.worker import JalonPlugin
from tests.support.bank import plan, step
from tests.support.cli import PROGRAM, cli
from tests.support.host import Cipher, Claim, Claims, file_claim

__all__ = ["cli"]

PAYMENT = plan(
    step("who", "echo", value="{{input.payee}}"),
    step("paid", "pay", to="{{who}}"),
    goal="Pay in secret",
    result="{{paid.to}}",
)


@pytest.fixture
def host(temporal, bank, tmp_path):
    @asynccontextmanager
    async def hosting(converter=DataConverter.default, namespace="default"):
        converter = replace(converter, payload_codec=Cipher())
        client = await Client.connect(temporal.address, namespace=namespace, data_converter=converter)
        plugin, queue = JalonPlugin(tools=bank.tools, home=tmp_path / ".jalon"), uuid4().hex
        async with Worker(client, task_queue=queue, workflows=[Claims], activities=[file_claim], plugins=[plugin]):
            yield Jalon(client, queue)
        plugin.store.close()

    return hosting


async def claim(jalon, payee, written=PAYMENT, run=None):
    run = run or uuid4().hex
    return run, await jalon.client.start_workflow(
        Claims.run, Claim(run, payee, written), id=f"claim-{uuid4().hex}", task_queue=jalon.task_queue
    )


async def child_of(jalon, run, parent):
    async for event in parent.fetch_history_events(wait_new_event=True):
        if event.HasField("child_workflow_execution_started_event_attributes"):
            return jalon.get(run)
    raise AssertionError("the host's workflow started no child")


@pytest.mark.filterwarnings("error:Module .* was imported after initial workflow load")
@pytest.mark.parametrize("converter", [DataConverter.default, pydantic_data_converter], ids=["default", "pydantic"])
async def test_a_host_workflow_runs_a_plan_as_its_child_through_its_own_codec(host, bank, converter):
    async with host(converter) as jalon:
        run, parent = await claim(jalon, "secret-payee")
        await play(await child_of(jalon, run, parent), "approve")
        assert await parent.result() == "filed: completed secret-payee of 8, sandboxed: True"

        failed, parent = await claim(jalon, "", plan(step("gone", "missing")))
        await (await child_of(jalon, failed, parent)).approve(await gate_of(jalon, failed))
        assert (await parent.result()).startswith('filed: failed step "gone" failed: there is no such thing')

    assert bank.paid == [("secret-payee", 1)]
    history = await jalon.client.get_workflow_handle(run).fetch_history()
    raw = b"".join(event.SerializeToString() for event in history.events)
    assert b"jalon.write" in raw
    assert b"secret" not in raw


async def gate_of(jalon, run):
    return (gate := await jalon.get(run).next_gate()) and gate.id


async def test_a_bad_request_fails_the_host_workflow_and_does_not_leave_it_stuck(host):
    async with host() as jalon:
        _, parent = await claim(jalon, "ana", run=" padded ")
        with pytest.raises(WorkflowFailureError) as failure:
            await parent.result()
    assert "cannot start the run: a run's id has" in failure.value.cause.message


async def test_a_parent_that_is_terminated_lets_the_write_under_way_finish(host, bank):
    bank.hold("slow")
    async with host() as jalon:
        run, parent = await claim(jalon, "", plan(step("a", "pay", to="slow"), step("b", "pay", to="next")))
        child = await child_of(jalon, run, parent)
        await child.approve(await gate_of(jalon, run))
        await bank.reached["slow"].wait()
        await parent.terminate()
        async for report in child.watch():
            if any(receipt.signal == "cancel" for receipt in report.decisions):
                bank.release()
    assert (report.status, bank.paid) == ("cancelled", [("slow", 1)])


async def test_runs_work_in_a_namespace_without_the_search_attributes(host, client, bank):
    request = RegisterNamespaceRequest(namespace=f"bare-{uuid4().hex}")
    request.workflow_execution_retention_period.FromTimedelta(timedelta(days=1))
    await client.workflow_service.register_namespace(request)
    async with host(namespace=request.namespace) as jalon:
        with pytest.raises(RPCError, match="JalonStatus"):
            await jalon.client.count_workflows("JalonStatus = 'waiting'")
        run = await jalon.start(plan=PAYMENT, inputs={"payee": "ana"})
        while not (waiting := await jalon.list("waiting")):
            await asyncio.sleep(0.05)
        assert [listing.id for listing in waiting] == [run.id]
        assert (await play(run, "approve")).result == "ana"


async def test_the_command_line_needs_the_codec_and_stored_values_are_encoded(
    cli, host, temporal, tmp_path, monkeypatch, pytestconfig
):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal.address)
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    (tmp_path / "keys.py").write_text("from tests.support.host import Cipher\nother = Cipher('B' * 42 + 'A=')\nno = 1")
    large = "confidential " * 5_000

    async def command(codec, *arguments, status=0):
        (tmp_path / "jalon.yaml").write_text(f"task_queue: {jalon.task_queue}\n" + (f"codec: {codec}" if codec else ""))
        return await asyncio.to_thread(cli, *arguments, status=status)

    async with host() as jalon:
        run = await jalon.start(plan=plan(step("a", "echo", value=large), step("b", "pay", to="ana"), result="{{a}}"))
        await run.next_gate()
        assert run.id in (await command("keys.py:Cipher", "list", "--waiting")).out
        keyless = await Client.connect(temporal.address)
        assert run.id not in [listing.id for listing in await Jalon(keyless, "another-queue").list("waiting")]
        (tmp_path / "jalon.yaml").write_text(f"task_queue: {jalon.task_queue}\ncodec: keys.py:Cipher")
        program = await asyncio.create_subprocess_exec(PROGRAM, "approve", run.id, "--json", stdout=-1)
        assert json.loads((await program.communicate())[0])["result"] == large

    assert (await command("keys.py:Cipher", "show", run.id, "--json")).json["result"] == large
    for codec in (None, "keys.py:other"):
        assert "set `codec` in jalon.yaml" in (await command(codec, "show", run.id, status=2)).err
    assert "must be a PayloadCodec" in (await command("keys.py:no", "show", run.id, status=2)).err
    await command("keys.py:no", "audit", "verify", run.id)

    with closing(sqlite3.connect(tmp_path / ".jalon/jalon.db")) as database:
        blobs = [blob for (blob,) in database.execute("SELECT data FROM jalon_values")]
    assert max(map(len, blobs)) > len(large)
    assert not any(b"confidential" in blob for blob in blobs)
