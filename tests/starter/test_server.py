import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from temporalio.api.operatorservice.v1 import ListSearchAttributesRequest
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client

from jalon.core.base.errors import JalonError
from jalon.starter import Jalon
from jalon.starter import server as module
from jalon.starter.server import LocalServer, ServerInfo


@pytest.fixture
def make(tmp_path):
    with ExitStack() as stack:

        def make(name="état #1", usual_ports=False):
            stack.callback((server := LocalServer(tmp_path / name, usual_ports=usual_ports)).stop)
            return server

        yield make


def listening_hosts(pid):
    sockets = {str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir() if link.exists()}
    rows = [line.split() for table in Path(f"/proc/{pid}/net").glob("tcp*") for line in table.read_text().splitlines()]
    return {row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def test_looking_creates_nothing(make, tmp_path):
    assert make().status() is None
    assert not make().stop()
    assert not list(tmp_path.iterdir())


async def test_racing_commands_start_one_server_and_it_survives_a_kill(make):
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda server: server.ensure(), [make(), make(), make()]))
    (info,) = {info for info, _ in answers}
    assert sorted(started for _, started in answers) == [False, False, True]
    assert make().status() == info
    assert os.getsid(info.pid) != os.getsid(0)
    if Path("/proc").exists():
        assert listening_hosts(info.pid) == {"0100007F"}

    client = await Client.connect(info.address)
    described = await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=info.namespace))
    assert described.config.workflow_execution_retention_ttl.ToTimedelta().days == 90
    listed = await client.operator_service.list_search_attributes(ListSearchAttributesRequest(namespace=info.namespace))
    assert set(listed.custom_attributes) == {"JalonStatus", "JalonAgent"}
    run = await client.start_workflow("Waiting", id="kept", task_queue="nobody")

    os.kill(info.pid, signal.SIGKILL)
    again, started = make().ensure()
    assert started
    assert (again.address, again.ui_url) == (info.address, info.ui_url)
    assert (await run.describe()).status.name == "RUNNING"
    assert make().stop()
    assert make().status() is None


def test_a_pid_that_another_program_now_has_is_left_alone(make, tmp_path):
    (folder := tmp_path / "home/server").mkdir(parents=True)
    (folder / "alive.lock").touch()
    (folder / "pid").write_text(str(os.getpid()))
    (folder / "ready.json").write_text(ServerInfo(address="", ui_url="", pid=os.getpid()).model_dump_json())
    assert make("home").status() is None
    assert not make("home").stop()


async def test_two_folders_that_race_for_a_port_get_a_server_each(make, monkeypatch):
    choose, barrier, waited = module._choose_ports, threading.Barrier(2, timeout=60), set()
    contested = choose([])

    def choose_the_same_at_first(wanted):
        if threading.get_ident() in waited:
            return choose(wanted)
        waited.add(threading.get_ident())
        barrier.wait()
        return contested

    monkeypatch.setattr(module, "_choose_ports", choose_the_same_at_first)
    servers = [make("one"), make("two")]
    with ThreadPoolExecutor() as pool:
        infos = [info for info, _ in pool.map(LocalServer.ensure, servers)]
    assert [server.status() for server in servers] == infos
    for info in infos:  # on one server, the second would be a duplicate
        await (await Client.connect(info.address)).start_workflow("Waiting", id="same", task_queue="nobody")


def test_a_wanted_port_is_used_only_if_free():
    free = module._choose_ports([])
    with socket.create_server(("127.0.0.1", free[0])):
        port, ui_port = module._choose_ports([free])
    assert port != free[0]
    assert ui_port == free[1]


def test_a_server_that_cannot_start_shows_its_log(make, tmp_path):
    (tmp_path / "home/server/temporal.db").mkdir(parents=True)
    with pytest.raises(JalonError, match=r"(?s)did not start.*server\.log:\n.+"):
        make("home").ensure()


async def test_a_runs_link_escapes_its_id(client):
    assert Jalon(client, ui_url="http://ui/").url_of("a/b c#") == "http://ui/namespaces/default/workflows/a%2Fb%20c%23"
