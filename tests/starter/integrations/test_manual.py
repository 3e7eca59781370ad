"""The README's agent and the manual's OpenAPI service, run as they are printed."""

import asyncio
import os
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import uuid4

import pytest
import uvicorn
from fastapi import FastAPI, HTTPException

from jalon.starter import Jalon
from jalon.starter.testing import ScriptedModel
from tests.test_docs import DOCS, ROOT, blocks

SUPPORT = """
from pydantic_ai import Agent

agent, refunds = Agent(), []

@agent.tool_plain
def get_order(order_id: str) -> dict:
    return {"cents": 500}

@agent.tool_plain
def refund(order_id: str, cents: int) -> str:
    refunds.append((order_id, cents))
    return "refunded"
"""


def block(page, language, word):
    (found,) = (text for text in blocks(page, language) if word in text)
    return found


@asynccontextmanager
async def serving(app, listening):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    served = asyncio.create_task(server.serve([listening]))
    try:
        yield
    finally:
        server.should_exit = True
        await served


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.delenv("JALON_HOME", raising=False)
    monkeypatch.chdir(tmp_path)


async def test_the_readme_puts_an_agent_behind_jalon(project, temporal, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal.address)
    Path("support.py").write_text(SUPPORT)
    Path("jalon.yaml").write_text(block(ROOT / "README.md", "yaml", "support.py") + f"task_queue: q{uuid4().hex}")
    exec(block(ROOT / "README.md", "python", "JalonToolset"), scope := {})
    import support

    support.agent.model = ScriptedModel(
        ScriptedModel.calling(("get_order", {"order_id": "7"})),
        ScriptedModel.calling(("refund", {"order_id": "7", "cents": 500})),
        lambda prompt: prompt.splitlines()[-1],
    )
    asking, person = asyncio.create_task(scope["ask"](support.agent, "Refund order 7")), await Jalon.connect()
    while not (gates := await person.gates()):
        assert not asking.done(), asking.result()
        await asyncio.sleep(0.05)
    assert (gates[0].request, support.refunds) == ("refund", [])
    await person.get(gates[0].run).approve()
    assert ((await asking).output, support.refunds) == ("refunded", [("7", 500)])
    assert [each.request for each in await person.list("completed")] == ["refund", "get_order"]


async def test_an_openapi_service_comes_in_as_the_manual_says(project, rehearse, monkeypatch):
    service, credits = FastAPI(), []

    @service.get("/invoices/{number}", operation_id="get_invoice")
    def _(number: int) -> dict[str, int]:
        return {"number": number}

    @service.post("/invoices/{number}/credits", operation_id="credit")
    def _(number: int, cents: int) -> dict[str, int]:
        if number >= 400:
            raise HTTPException(number)
        credits.append((number, cents))
        return {"cents": cents}

    Path("billing.py").write_text(block(DOCS / "guides/mcp.md", "python", "from_openapi"))
    Path("jalon.yaml").write_text(block(DOCS / "guides/mcp.md", "yaml", "billing.py"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    with socket.create_server(("127.0.0.1", 0)) as listening:
        monkeypatch.setenv("BILLING_URL", f"http://127.0.0.1:{listening.getsockname()[1]}")
        async with serving(service, listening):
            jalon = await rehearse(Path("jalon.yaml"))
            assert (await jalon.call("billing.get_invoice", {"number": 7})).output == {"number": 7}
            run = jalon.get((await jalon.call("billing.credit", {"number": 7, "cents": 5})).run)
            assert credits == []
            await run.approve()
            assert ((await run.result()).result, credits) == ({"cents": 5}, [(7, 5)])
            outcomes = []
            for status in 404, 500:
                call = {"tool": "billing.credit", "args": {"number": status, "cents": 5}}
                await jalon.get(id := (await jalon.call(**call)).run).approve()
                outcomes.append(await jalon.call(**call, id=id))
            assert (outcomes[0].status, outcomes[1].gate.kind) == ("failed", "unknown_write")
