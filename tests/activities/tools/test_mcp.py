import asyncio
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from jalon.activities.tools.tool import ToolContext, ToolError
from jalon.activities.tools.toolbox import Toolbox
from jalon.core.base.errors import Invalid
from jalon.core.config.configuration import McpServer

SCRIPT = str(Path(__file__).parents[2] / "support/mcp_server.py")


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


def exists(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


class Desk:
    """A toolbox on the test server, over either transport."""

    def __init__(self, transport, ledger):
        self.ledger, self.http, self.process, self.boxes = ledger, transport == "http", None, []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def open(self, **settings):
        if self.http:
            settings |= {"url": f"http://127.0.0.1:{self.port}/mcp", "headers": {"X-Token": "sesame"}}
        else:
            settings |= {"command": sys.executable, "args": [SCRIPT, str(self.ledger)], "env": {"TOKEN": "sesame"}}
        self.boxes.append(Toolbox([], mcp={"desk": McpServer(**settings)}))
        return self.boxes[-1]

    async def serve(self):
        if self.http:
            self.stop()
            self.process = subprocess.Popen([sys.executable, SCRIPT, self.ledger, str(self.port)])
            await until(self.listens)

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    async def call(self, name, **args):
        return await (await self.boxes[-1].get(f"desk.{name}")).bind(args).call(ToolContext())


@pytest.fixture(params=["stdio", "http"])
async def desk(request, tmp_path):
    desk = Desk(request.param, tmp_path / "ledger")
    try:
        await desk.serve()
        yield desk
        for box in desk.boxes:
            await box.close()
    finally:
        desk.stop()


async def test_every_page_is_listed_and_calls_share_one_session(desk):
    box = desk.open(confirm=["fail"], idempotent=["desk.die"], timeout=2)
    specs = await box.granted(["desk.*"])
    assert list(specs) == [f"desk.{name}" for name in ("about", "echo", "fail", "refuse", "break", "die", "hang")]
    assert all(spec.writes for spec in specs.values())
    assert [name for name, spec in specs.items() if spec.idempotent] == ["desk.die"]
    assert [name for name, spec in specs.items() if spec.confirm] == ["desk.fail"]

    first, *others = await asyncio.gather(*(desk.call("about") for _ in range(5)))
    assert first["token"] == "sesame"
    assert others == [first] * 4
    assert await desk.call("echo", text="été") == "été"

    with pytest.raises(ToolError, match="out of stock") as raised:
        await desk.call("fail")
    assert not raised.value.retry
    for name, words in (("refuse", "not like that"), ("break", "half way"), ("hang", "imed out")):
        with pytest.raises(Exception, match=words) as raised:
            await desk.call(name)
        assert not isinstance(raised.value, ToolError)

    assert await desk.call("about") == first
    await box.close()
    assert exists(first["pid"]) == desk.http


async def test_a_write_is_never_sent_again_and_the_next_call_reconnects(desk):
    specs = await desk.open(trusted=True).specs()
    assert specs["desk.about"].read_only
    assert specs["desk.echo"].idempotent

    with pytest.raises(ConnectionError, match='lost the MCP server "desk"'):
        await desk.call("die")
    await desk.serve()
    pid = (await desk.call("about"))["pid"]

    os.kill(pid, signal.SIGKILL)  # while idle, so the next write is in no doubt
    await (desk.serve() if desk.http else until(lambda: not exists(pid)))
    assert await desk.call("echo", text="back") == "back"
    assert desk.ledger.read_text().split() == ["die", "about", "echo"]


@pytest.mark.parametrize("desk", ["http"], indirect=True)
async def test_a_write_to_a_server_that_is_down_did_not_happen(desk):
    await desk.open().specs()
    desk.stop()
    with pytest.raises(ToolError, match="cannot connect") as raised:
        await desk.call("echo", text="anyone?")
    assert raised.value.retry


@pytest.mark.parametrize("desk", ["stdio"], indirect=True)
async def test_a_read_that_is_refused_is_not_worth_another_try(desk):
    desk.open(read_only=["refuse"])
    with pytest.raises(ToolError, match="not like that") as raised:
        await desk.call("refuse")
    assert not raised.value.retry


@pytest.mark.parametrize("desk", ["stdio"], indirect=True)
async def test_a_misspelt_setting_is_refused(desk):
    with pytest.raises(Invalid, match=r'confirm: the server has no tool "ecko" \(did you mean "echo"'):
        await desk.open(confirm=["ecko"]).specs()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"command": "no-such-server --flag"}, "no-such-server"),
        (
            {
                "command": sys.executable,
                "args": ["-c", "import os, sys; sys.exit('bad key ' + os.environ['KEY'])"],
                "env": {"KEY": "very-secret"},
            },
            "bad key …",
        ),
    ],
)
async def test_a_server_that_cannot_start_says_why(settings, words):
    box = Toolbox([], mcp={"desk": McpServer(**settings)})
    with pytest.raises(ToolError, match=words) as raised:
        await box.get("desk.echo")
    assert raised.value.retry
    await box.close()
