"""The tutorial works as printed: its files are saved, and its commands run in one shell on a terminal."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.support import cli

TUTORIAL = (Path(__file__).parent.parent / "docs/tutorial.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"(?:as\s`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL)
STEP = {"id": "s1", "tool": "refund", "args": {"order_id": "1042", "euros": 5}}


class ScriptedOllama(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        message = {"role": "assistant", "content": json.dumps({"possible": True, "steps": [STEP], "continue": False})}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "qwen3", "choices": [choice]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


@pytest.fixture
def ollama():
    with HTTPServer(("127.0.0.1", 0), ScriptedOllama) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def shell(ollama, tmp_path, monkeypatch):
    """The tutorial's commands, under way in a folder that holds its files."""
    for name in [name for name in os.environ if name.startswith(("JALON_", "TEMPORAL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("OLLAMA_BASE_URL", f"http://127.0.0.1:{ollama.server_port}")
    monkeypatch.chdir(tmp_path)
    for name, _, text in BLOCKS:
        if name:
            Path(name).write_text(text, encoding="utf-8")

    # This environment stands in for the one that the first block makes. `make installs` tries installing.
    install, *commands = [text for _, language, text in BLOCKS if language == "sh"]
    assert "pip install" in install
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setattr(cli, "PROGRAM", "bash")
    with cli.Terminal("-e", "-c", "".join(commands)) as terminal:
        yield terminal
        with suppress(ProcessLookupError):
            os.killpg(terminal.process.pid, signal.SIGKILL)
    subprocess.run(["jalon", "server", "stop"], check=True, capture_output=True)


def test_the_tutorial_pays_each_refund_once_and_prints_what_it_shows(shell, ollama):
    for _ in ("the plan file", "the model's plan"):
        shell.answer("[a]pprove", "a\n")
    assert shell.status() == 0, shell.text

    payments = [line.partition(",")[0] for line in Path("ledger.txt").read_text().splitlines()]
    assert payments == ["40 EUR back on order 1042", "65 EUR back on order 1043", "5 EUR back on order 1042"]
    assert "completed" not in Path("crash.log").read_text()
    (request,) = ollama.requests
    assert "Refund 5 euros on order 1042" in request["messages"][-1]["content"]

    unread = shell.text
    shown = "".join(text for _, language, text in BLOCKS if language == "text")
    for words in filter(None, map(str.strip, re.split("[\n…]", shown))):
        assert words in unread, f"{words!r} is not printed in its turn:\n{shell.text}"
        unread = unread.partition(words)[2]
