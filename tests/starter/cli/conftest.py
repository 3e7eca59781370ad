"""A project on a local server, whose tools leave their effects in files."""

import pytest

from jalon.starter.server import LocalServer
from tests.support.cli import cli

__all__ = ["cli"]

TOOLS = """
import subprocess, time
from pathlib import Path
from jalon.activities import ToolContext, ToolError, tool

HERE = Path(__file__).parent

def record(text):
    with (HERE / "ledger").open("a") as ledger:
        ledger.write(f"{text}\\n")
    return text

@tool(read_only=True)
def look(ctx: ToolContext, text: str, count: int = 0) -> list:
    print("noise from a tool")
    subprocess.run(["echo", "noise from its child"])
    return [text, count, ctx.context]

@tool(read_only=True)
def refuse() -> None:
    raise ToolError("not today")

@tool
def note(text: str) -> str:
    return record(text)

@note.undo
def _(result: str) -> None:
    record(f"undo {result}")

@tool(confirm=True)
def pay(text: str) -> str:
    return record(text)

@tool
def crash() -> dict:
    raise ConnectionError("the line dropped")

@tool
def slow() -> str:
    (HERE / "started").touch()
    while not (HERE / "released").exists():
        time.sleep(0.02)
    return record("slow")
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        (folder / "desk.py").write_text(TOOLS)
        tools = "[look, refuse, note, pay, crash, slow, ask_user]"
        # A queue of its own, so that no worker takes up what another test left waiting.
        (folder / "jalon.yaml").write_text(
            f"tools: desk.py\ntask_queue: {folder.name}\nagents: {{a: {{tools: {tools}}}}}"
        )
        (folder / "ledger").touch()

    def plan(self, *steps, name="plan.yaml"):
        (self.folder / name).write_text("steps:\n" + "".join(f"  - {{{step}}}\n" for step in steps))
        return name

    @property
    def ledger(self):
        return (self.folder / "ledger").read_text().splitlines()


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    LocalServer(folder, usual_ports=False).ensure()
    yield folder
    LocalServer(folder).stop()


@pytest.fixture
def local(cli, home, monkeypatch):
    monkeypatch.setenv("JALON_HOME", str(home))


@pytest.fixture
def desk(local, tmp_path):
    return Project(tmp_path)
