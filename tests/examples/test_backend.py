import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
import uvicorn
from fastapi.testclient import TestClient

from examples.backend.app import app
from tests.support.cli import PATIENCE, wait_for
from tests.support.streaming_model import streaming_model

__all__ = ["streaming_model"]

EXAMPLE = Path(__file__).parents[2] / "examples/backend"


@pytest.fixture
def worker(temporal, tmp_path, monkeypatch, streaming_model):
    monkeypatch.setenv("MODEL", "ollama:m")
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal.address)
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("JALON_HOME", str(tmp_path / "home"))
    with subprocess.Popen([sys.executable, EXAMPLE / "credits.py"], cwd=tmp_path, stdout=-1, text=True) as process:
        yield process
        process.send_signal(signal.SIGINT)
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()


def test_a_process_with_no_tools_lists_a_waiting_run_in_its_inbox_and_approves_it(worker, tmp_path):
    with TestClient(app, base_url="http://localhost") as web:
        run = web.post("/credits", json={"account": "acme", "cents": 500}, headers={"X-User": "ana"}).json()["run"]
        told = next(line for line in worker.stdout if "approval" in line)
        wait_for(lambda: web.get("/waiting").json().get(run))
        (gate,) = web.get("/waiting").json()[run]
        assert (gate["writes"], gate["inputs"]) == (["credit"], {"account": "acme", "cents": 500})
        path, ben = f"/runs/{run}/gates/{gate['id']}/approve", {"X-User": "ben"}
        assert told == f"ana needs an approval: POST {path}\n"

        assert web.get("/inbox/").status_code == 401
        assert f'href="/inbox/runs/{run}/gates/{gate["id"]}"' in web.get("/login?user=ben").text

        assert web.post(f"/runs/{run}/gates/stale/approve", headers=ben).status_code == 409
        assert web.post(path, headers=ben).json()["status"] == "accepted"
        wait_for(lambda: web.get(f"/runs/{run}").json()["ended_at"])
        report = web.get(f"/runs/{run}").json()
        assert report["result"] == {"credit": {"cents": 500, "asked_by": "ana"}, "balance": 500}
        assert report["decisions"][-1]["by"] == "ben"
        assert web.post(path, headers=ben).status_code == 409
        assert web.get("/runs/nothing").status_code == 404

    with closing(sqlite3.connect(tmp_path / "credits.db")) as database:
        assert database.execute("SELECT account, cents, asked_by FROM credits").fetchall() == [("acme", 500, "ana")]


@pytest.fixture
def served(worker):
    """On a real socket, since the test client reads a whole response before it gives any of it."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listening, ThreadPoolExecutor() as threads:
        threads.submit(server.run, [listening])
        with httpx2.Client(base_url=f"http://127.0.0.1:{listening.getsockname()[1]}", timeout=PATIENCE) as web:
            yield web
        server.should_exit = True


def test_a_chat_streams_its_gate_and_its_answer_and_remembers_only_its_own_user(served, streaming_model):
    streaming_model.replies += [("add_credit", {"account": "acme", "cents": 5}), "Acme has\n\nits credit.", "5.", "No."]

    def say(user, text):
        with served.stream("POST", "/chat/1", json={"text": text}, headers={"X-User": user}) as response:
            fields = (row.split(": ", 1)[1] for row in response.iter_lines() if row.startswith(("event:", "data:")))
            yield from ((name, json.loads(next(fields))) for name in fields)

    events = say("ana", "Credit acme")
    (_, run), (_, gate) = next(events), next(events)
    served.post(f"/runs/{run['run']}/gates/{gate['gate']}/approve", headers={"X-User": "ben"})
    *pieces, end = events
    assert "".join(data["text"] for _, data in pieces) == "Acme has\n\nits credit."
    assert end == ("end", {"status": "completed"})

    for user, remembers in ("ana", True), ("eve", False):
        list(say(user, "How much?"))
        assert ("Credit acme" in streaming_model.prompts[-1]) == remembers
    assert served.post("/chat/1", json={"text": " "}, headers={"X-User": "ana"}).status_code == 400
