"""The released commit, taken from this repository's history."""

import subprocess
import tarfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.released.workspace import ROOT

RELEASE = "0e7c36f"


@contextmanager
def checked_out():
    """Its folder is named jalon, so that with its parent on Python's path, `core/` is `jalon.core`."""
    archive = subprocess.run(["git", "archive", "--prefix=jalon/", RELEASE], cwd=ROOT, stdout=subprocess.PIPE)
    if archive.returncode:
        raise SystemExit(f"cannot read commit {RELEASE}: use a clone with its history (`git fetch --unshallow`)")
    with TemporaryDirectory(prefix="jalon-release-") as folder, tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
        yield Path(folder) / "jalon"
