"""The examples, run as their own instructions say."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

NIGHTLY = Path(__file__).parents[3] / "examples" / "nightly"


def test_a_new_project_runs_its_plan_again_and_again_and_its_script(cli, local):
    cli("init")
    screen = cli("run", "--plan", "refund.yaml", "--id", "shop", status=3).err
    assert "  1. Pay 2.50 EUR back to Amélie Roux\n  2. Send a message to amelie" in screen
    assert "{{input." not in screen and "{{order." not in screen
    assert cli("approve", "shop").json["earlier_refunds"] == 0
    script = subprocess.run([sys.executable, "start.py"], capture_output=True, text=True, check=True)
    assert "Temporal UI: http://127.0.0.1:" in script.stdout
    assert "completed: " in script.stdout
    assert "'earlier_refunds': 1" in script.stdout


@pytest.fixture
def nightly(local, tmp_path):
    shutil.copytree(NIGHTLY, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".jalon", "*.port", "*.txt"))
    yield
    for port in tmp_path.glob("*.port"):
        port.unlink()  # which ends that service


def test_the_nightly_job_asks_once_or_not_at_all_and_always_reports(cli, nightly):
    night, report = ("run", "--plan", "nightly.yaml", "--json"), Path("report.txt")

    first = cli(*night, status=3).json
    (gate,) = first["gates"]
    assert [call["args"]["service"] for call in gate["calls"]] == ["api", "search", "mail"]
    assert cli("approve", first["id"], "--skip", "restarts[1]").json["still_down"] == ["search"]

    second = cli(*night, status=3).json
    assert [call["preview"] for call in second["gates"][0]["calls"]] == ["Restart search (not running)"]
    cli("reject", second["id"])
    assert "rejected" in report.read_text()
    assert "Down now: search" in report.read_text()

    cli(*night, "--yes")
    assert cli(*night).json["decisions"] == []
    assert report.read_text() == "Down at first: none\nRestarts: none\nDown now: none\n"
