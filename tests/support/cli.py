"""Runs `jalon`: in this process, where it costs no imports, or as a real process when signals or a terminal matter."""

import json
import os
import pty
import re
import select
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from jalon.starter.cli import app

PROGRAM = str(Path(sys.executable).with_name("jalon"))
PATIENCE = 90


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """`cli("list", "--json", status=0)` runs a command in an empty folder, and checks its exit status."""
    for name in ("JALON_HOME", "JALON_CONFIG", "TEMPORAL_ADDRESS", "FORCE_COLOR", "VISUAL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", os.devnull)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            app(list(map(str, arguments)), prog_name="jalon")
        outcome = Outcome(ended.value.code, *capfd.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return call


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


class Terminal:
    """`jalon` as a real process on a pseudo-terminal."""

    def __init__(self, *arguments, **variables):
        self._screen, keyboard = pty.openpty()
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "40"} | variables
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), keyboard)
        self.process = subprocess.Popen([PROGRAM, *arguments], env=environment, start_new_session=True, **streams)
        os.close(keyboard)
        self.raw, self._read_up_to = b"", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*[A-Za-z]|\r", "", self.raw.decode(errors="ignore"))

    def expect(self, words):
        """Waits for the words to appear after those last expected."""
        while (found := self.text.find(words, self._read_up_to)) < 0:
            assert self._read(), f"{words!r} never came:\n{self.text}"
        self._read_up_to = found + len(words)

    def answer(self, question, keys):
        self.expect(question)
        self.expect("›")
        os.write(self._screen, keys.encode())

    def status(self):
        while self._read():
            pass
        return self.process.wait(PATIENCE)

    def _read(self):
        assert select.select([self._screen], [], [], PATIENCE)[0], f"it hangs:\n{self.text}"
        try:
            chunk = os.read(self._screen, 65_536)
        except OSError:  # Linux's way of saying that the other end is closed
            return False
        self.raw += chunk
        return bool(chunk)
