import os
from pathlib import Path

from jalon.starter.testing import play
from tests.support.git_server import git, git_server, make_repository

EXAMPLE = Path(__file__).parents[2] / "examples/git"


async def test_status_and_log_are_read_side_by_side_and_the_commit_waits_for_approval(rehearse, tmp_path, monkeypatch):
    repository = make_repository(tmp_path / "repository")
    monkeypatch.setenv("REPO", str(repository))
    monkeypatch.setenv("PATH", str(git_server().parent), prepend=os.pathsep)
    jalon = await rehearse(EXAMPLE)

    run = await jalon.start(plan=EXAMPLE / "commit.yaml", inputs={"message": "Add the notes"})
    gate = await run.next_gate()
    assert (gate.levels, gate.writes) == ((("status", "log"), ("commit",)), ("commit",))
    assert git(repository, "log", "--format=%s") == "First\n"

    report = await play(run, "approve")
    assert report.status == "completed", report.reason
    assert git(repository, "log", "--format=%s") == "Add the notes\nFirst\n"
    assert "notes.txt" in report.result["status"]
    assert "First" in report.result["log"]
    steps = [(e["type"], e["step"]) for e in jalon.store.journal.events(run.id) if e["type"].startswith("step_")]
    assert set(steps[:2]) == {("step_started", "status"), ("step_started", "log")}
