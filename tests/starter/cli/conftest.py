"""Runs `jalon` in this process, where it costs no imports, or as a real process when signals or a terminal matter."""

import json
import sys
from dataclasses import dataclass

import pytest

from jalon.starter.cli import app


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def jalon(capfd, monkeypatch, tmp_path):
    for name in ("JALON_HOME", "JALON_CONFIG", "TEMPORAL_ADDRESS", "FORCE_COLOR", "VISUAL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            app(list(map(str, arguments)), prog_name="jalon")
        outcome = Outcome(ended.value.code, *capfd.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return call
