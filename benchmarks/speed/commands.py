"""The row about the command line, each command in a new process."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from .figures import Figures, at_most
from .on_jalon import plan_of
from .track import Track
from .work import Work

_JALON = str(Path(sys.executable).with_name("jalon"))
_MODEL_LIBRARIES = {"pydantic_ai", "openai", "anthropic", "onnxruntime", "tokenizers"}
_WORK, _SEED = Work.idle(3), 7


def project(track: Track, more: str = "") -> Path:
    """A project whose local server is the track's."""
    (track.folder / "jalon.yaml").write_text(f"tools: [benchmarks.speed.tools]\n{more}")
    (track.folder / "plan.yaml").write_text(json.dumps(plan_of(_WORK, "write")))
    return track.folder


def _environment(**more: str) -> dict[str, str]:
    """As a user has it: with bytecode kept, and no setting that names another server, store or collector."""
    others = ("TEMPORAL_", "JALON_", "OTEL_", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(others)}
    return kept | {"PYTHONPATH": str(Path(__file__).parents[2]), "TEMPORAL_CONFIG_FILE": os.devnull, **more}


@contextmanager
def running_worker(folder: Path) -> Generator[subprocess.Popen[bytes]]:
    with subprocess.Popen([_JALON, "worker"], cwd=folder, env=_environment(JALON_LOG_LEVEL="warning")) as worker:
        try:
            yield worker
        finally:
            worker.terminate()


async def commands(track: Track, rounds: int = 5) -> Figures:
    folder = project(track)

    def jalon(*arguments: str, **variables: str) -> tuple[float, subprocess.CompletedProcess[str]]:
        began, env = time.perf_counter(), _environment(**variables)
        done = subprocess.run([_JALON, *arguments], cwd=folder, env=env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"jalon {arguments[0]} exited with {done.returncode}: {done.stderr[-2000:]}")
        return time.perf_counter() - began, done

    def run(**variables: str) -> tuple[float, str]:
        seconds, done = jalon("run", "--plan", "plan.yaml", "--input", f"seed={_SEED}", "--yes", **variables)
        if [json.loads(done.stdout)] != _WORK.expected(_SEED):
            raise RuntimeError(f"the plan gave {done.stdout}")
        return seconds, done.stderr

    imported = set(re.findall(r"^import time:.*\| +(\w+)", run(PYTHONPROFILEIMPORTTIME="1")[1], re.MULTILINE))
    assert "temporalio" in imported, "Python has listed no imports"
    helps, runs = [jalon("--help")[0] for _ in range(rounds)], [run()[0] for _ in range(rounds)]
    targets = [
        at_most("the help", median(helps), 0.4, " s"),
        at_most("a plan file", median(runs), 1.5, " s"),
        at_most("model libraries that it imports", len(imported & _MODEL_LIBRARIES), 0, ""),
    ]
    return Figures("The command line", {"jalon --help": helps, "jalon run --yes, with 3 writes": runs}, targets)
