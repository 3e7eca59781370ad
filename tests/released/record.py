"""Has the released commit make this folder's fixtures: `python -m tests.released.record`.

What exists is frozen, and is left alone.
"""

import base64
import gzip
import json
import re
import socket
import sqlite3
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from tests.released.checkout import checked_out
from tests.released.surface import PARTS
from tests.released.workspace import HERE, ROOT, create, run_module

_WORKER = re.compile(
    r'"(identity|stackTrace|workerTaskQueue|workerControlTaskQueue)": "(?:[^"\\]|\\.)*"|"name": "\d+@[^"]*"'
)


def anonymous(content):
    """Refuses what names this computer or holds a private key, in its payloads too."""
    payloads = map(base64.b64decode, re.findall(rb'"data": "([\w+/=]+)"', content))
    whole = b"\n".join([content, *payloads])
    for word in (f"{gettempdir()}/", str(ROOT), f"{Path.home()}/", f"@{socket.gethostname()}", "PRIVATE KEY"):
        assert word.encode() not in whole, f"a fixture holds {word}"
    return content


def compress(file, text):
    file.write_bytes(gzip.compress(anonymous(text.encode()), mtime=0))


@contextmanager
def project():
    with TemporaryDirectory(prefix="jalon-record-") as folder:
        try:
            yield create(Path(folder))
        finally:
            run_module("command", folder, "server", "stop")


def record_store(release, into):
    with project() as folder:
        run_module("release", "store", folder, release=release)
        with closing(sqlite3.connect(folder / ".jalon" / "jalon.db")) as database:
            database.execute("VACUUM")  # closing then empties the write-ahead log into the file
        (key,) = (folder / ".jalon" / "keys").glob("*.pub.pem")
        into.mkdir()
        with tarfile.open(into / "state.tar.gz", "w:gz") as state:
            for file in (folder / ".jalon" / "jalon.db", key):
                anonymous(file.read_bytes())
                state.add(file, file.relative_to(folder / ".jalon"), filter=_unowned)
        (into / "journal.pub.pem").write_bytes(key.read_bytes())
        export = run_module("command", folder, "audit", "export", "plan-file", release=release)
        (into / "journal.jsonl").write_bytes(anonymous(export.encode()))
        compress(into / "answers.json.gz", run_module("stored_answers", folder / "copy", release=release))


def _unowned(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def record_histories(release, into):
    with project() as folder:
        found = json.loads(run_module("release", "histories", folder, release=release))
    into.mkdir()
    for name, executions in found.items():
        text = _WORKER.sub(lambda found: found[0].partition(": ")[0] + ': "worker"', json.dumps(executions))
        compress(into / f"{name}.json.gz", text)


def record_surface(release, into):
    parts = {part: run_module("surface", part, release=release) for part in PARTS}
    into.mkdir()
    for part, text in parts.items():
        (into / f"{part}.txt").write_bytes(anonymous(text.encode()))


if __name__ == "__main__":
    with checked_out() as release:
        for name, record in {"stored": record_store, "histories": record_histories, "public": record_surface}.items():
            if not (HERE / name).exists():
                record(release, HERE / name)
                print(f"Recorded {name}/")
