import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from examples.backend.app import app
from tests.support.cli import PATIENCE, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples/backend"


@pytest.fixture
def worker(temporal, tmp_path, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal.address)
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("JALON_HOME", str(tmp_path / "home"))
    with subprocess.Popen([sys.executable, EXAMPLE / "credits.py"], cwd=tmp_path, stdout=-1, text=True) as process:
        yield process
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)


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
