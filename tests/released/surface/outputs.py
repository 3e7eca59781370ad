"""The fields that commands print with `--json`. Those that only read the store are in `stored/answers.json.gz`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.released.command import answer
from tests.released.workspace import create

_SESSION = (
    "init shop",
    "tools",
    "check pay.yaml --mermaid",
    "check crew.yaml",
    "check jalon.yaml",
    "run --plan jalon.yaml",
    "route helmets",
    "server start",
    "server status",
    "run --plan pay.yaml --id one",
    "approve one",
    "ask helmets",
    "audit key",
    "cache evict",
    "cache clear",
    "store prune --days 1",
)
_OWN_DATA = ("parameters", "returns")
"""A tool's JSON Schemas, whose keys are pydantic's."""


def lines():
    with TemporaryDirectory(prefix="jalon-surface-") as folder:
        create(Path(folder))
        try:
            for line in _SESSION:
                yield from _fields(f"jalon {line} --json: ", answer(folder, line))
        finally:
            stopped = answer(folder, "server stop")
        yield from _fields("jalon server stop --json: ", stopped)


def _fields(path, data):
    if isinstance(data, list):
        for item in data:
            yield from _fields(f"{path}[]", item)
    elif isinstance(data, dict):
        for name, value in data.items():
            yield f"{path}.{name}"
            if name not in _OWN_DATA:
                yield from _fields(f"{path}.{name}", value)
