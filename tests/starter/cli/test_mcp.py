"""`jalon mcp`, as a real process with the official clients."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from jalon.core.base.tools import wire_name
from jalon.starter import Jalon
from jalon.starter.mcp_server.server import ToolServer
from tests.support.bank import plan, step
from tests.support.cli import PROGRAM
from tests.test_docs import DOCS, blocks

SUPPORT = Path(__file__).parents[2] / "support"
TYPESCRIPT_SDK = "@modelcontextprotocol/sdk@1.32.3"
ABOUT, ECHO = wire_name("other.about"), wire_name("other.echo")
CREDIT = """
from pydantic import BaseModel
print("noise from an import")

class Credit(BaseModel):
    cents: int

@tool
def credit(cents: int) -> Credit:
    record(f"credit {cents}")
    return Credit(cents=cents)
"""


@pytest.fixture
async def person(desk):
    with (desk.folder / "desk.py").open("a") as tools:
        tools.write(CREDIT)
    other = {"command": sys.executable, "args": [str(SUPPORT / "mcp_server.py"), "calls"], "read_only": ["about"]}
    settings = {
        "tools": ["desk.py"],
        "task_queue": desk.folder.name,
        "inbox_url": "https://inbox.example.com/",
        "mcp": {"other": other},
        "agents": {"support": {"tools": ["look", "note", "credit", "slow", "other.about", "other.echo"]}, "admin": {}},
        "policy": {"rules": [{"tool": "note", "when": "length(calls) <= 1", "then": "allow"}]},
    }
    (desk.folder / "jalon.yaml").write_text(json.dumps(settings))
    jalon = await Jalon.connect(desk.folder)
    yield jalon
    jalon.store.close()


def about(answer):
    return answer.meta["jalon"]


async def test_a_desktop_client_over_stdio(desk, person):
    (pasted,) = blocks(DOCS / "guides/serve.md", "json")
    args = json.loads(pasted.replace("/path/to/project", str(desk.folder)))["mcpServers"]["jalon"]["args"]
    async with Client(StdioServerParameters(command=PROGRAM, args=args, env=dict(os.environ), cwd="/")) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["look", "note", "credit", "slow", ABOUT, ECHO, "jalon_wait", "jalon_submit_plan"]
        assert (tools["look"].annotations.read_only_hint, tools["note"].annotations.read_only_hint) == (True, False)
        assert (tools[ECHO].annotations.idempotent_hint, tools[ECHO].input_schema["required"]) == (True, ["text"])
        assert tools["credit"].output_schema["required"] == ["cents"]
        assert (await client.call_tool("look", {"text": "{{a}}"})).content[0].text == '["{{a}}",0,{}]'
        assert "pid" in (await client.call_tool(ABOUT, {})).structured_content
        assert 'unknown tool "pay"' in (await client.call_tool("pay", {"text": "not granted"})).content[0].text

        pending = await client.call_tool("credit", {"cents": 5})
        run = person.get(about(pending)["run"])
        link = f"https://inbox.example.com/runs/{run.id}/gates/{(await run.next_gate()).id}"
        assert (pending.is_error, about(pending)["status"], link in pending.content[0].text) == (True, "waiting", True)
        assert about(await client.call_tool("credit", {"cents": 5})) == about(pending)
        assert about(await client.call_tool("jalon_wait", {"run": run.id, "seconds": 0})) == about(pending)
        assert desk.ledger == []
        await run.approve()
        assert (await client.call_tool("jalon_wait", {"run": run.id})).structured_content == {"cents": 5}

        steps = [
            {"id": "a", "tool": "credit", "args": {"cents": 1}},
            {"id": "b", "tool": ECHO, "args": {"text": "gave {{a.cents}}"}},
        ]
        submitted, again = [await client.call_tool("jalon_submit_plan", {"plan": {"steps": steps}}) for _ in range(2)]
        assert about(again) == about(submitted)
        await person.get(about(submitted)["run"]).approve()
        done = (await client.call_tool("jalon_wait", {"run": about(submitted)["run"]})).structured_content
        assert done == {"result": "gave 1", "steps": {name: {"status": "completed"} for name in "ab"}}
        assert desk.ledger == ["credit 5", "credit 1"]

        (desk.folder / "secret.yaml").write_text("steps: [{id: a, tool: look, args: {text: x}}]")
        assert (await client.call_tool("jalon_submit_plan", {"plan": str(desk.folder / "secret.yaml")})).is_error
        for other in [
            await person.call("look", {"text": "private"}, agent="support"),
            await person.call("look", {"text": "private"}, agent="admin", id=f"mcp-call-{desk.folder.name}"),
        ]:
            refused = await client.call_tool("jalon_wait", {"run": other.run})
            assert "was not started through this server" in refused.content[0].text


@asynccontextmanager
async def over_http(url, token, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


async def test_http_needs_the_token_and_each_session_is_a_thread(desk, person):
    command = PROGRAM, "mcp", "--agent", "support", "--http", "0", "--json"
    process = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE)
    try:
        served = json.loads(await process.stdout.readline())
        async with httpx2.AsyncClient() as http:
            for headers in {}, {"Authorization": "Bearer wrong"}:
                assert (await http.post(served["url"], json={}, headers=headers)).status_code == 401
        statuses = []
        for number, mode in enumerate(["legacy", "legacy", "auto", "auto"]):
            async with over_http(served["url"], served["token"], mode) as client:
                notes = [await client.call_tool("note", {"text": f"{number}{each}"}) for each in "ab"]
                statuses.append([about(each)["status"] for each in notes])
        # The newest protocol has no sessions, so its clients share a thread.
        assert statuses == [["completed", "waiting"]] * 3 + [["waiting", "waiting"]]
    finally:
        process.terminate()
        assert await process.wait() == 0


async def test_a_submitted_plan_is_untrusted(rehearse, bank):
    jalon = await rehearse(policy={"untrusted": "deny", "rules": [{"tool": "pay", "then": "allow"}]})
    async with Client(ToolServer(jalon, None, "").server) as client:
        refused = await client.call_tool("jalon_submit_plan", {"plan": plan(step("a", "pay", to="ann"))})
    assert (refused.is_error, "an outside agent" in refused.content[0].text, bank.paid) == (True, True, [])


@pytest.fixture
def typescript_client():
    folder = Path(sys.prefix) / TYPESCRIPT_SDK.rpartition("/")[2]
    if not (folder / "installed").exists():
        options = "--no-package-lock", "--no-save", "--no-audit", "--no-fund", "--ignore-scripts"
        subprocess.run(["npm", "install", "--prefix", folder, *options, TYPESCRIPT_SDK], check=True)
        (folder / "installed").touch()
    return shutil.copy(SUPPORT / "mcp_client.mjs", folder)


async def test_the_typescript_client_takes_pending_and_finished_answers(desk, person, typescript_client):
    command = "node", typescript_client, PROGRAM, "mcp", "--agent", "support"
    process = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE)
    try:
        names, read, pending = [json.loads(await process.stdout.readline()) for _ in range(3)]
        assert ("jalon_submit_plan" in names, "pid" in read["structuredContent"]) == (True, True)
        assert (pending["_meta"]["jalon"]["status"], desk.ledger) == ("waiting", [])
        await person.get(pending["_meta"]["jalon"]["run"]).approve()
        assert json.loads(await process.stdout.readline())["structuredContent"] == {"cents": 5}
        assert (await process.wait(), desk.ledger) == (0, ["credit 5"])
    finally:
        if process.returncode is None:
            process.kill()


def test_a_weak_token_and_an_unknown_agent_stop_the_server(desk, cli, monkeypatch):
    assert 'unknown agent "b"' in cli("mcp", "--agent", "b", status=2).err
    monkeypatch.setenv("JALON_MCP_TOKEN", "secret")
    assert "easy to guess" in cli("mcp", "--http", "0", status=2).err
