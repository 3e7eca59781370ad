"""Programs that Jalon runs and pip cannot supply, installed once from conda-forge."""

import asyncio
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from ..core.base.data import digest_of
from ..core.base.errors import JalonError

TEMPORAL = "temporalio-cli>=1.7,<2"


def cache_folder() -> Path:
    """Where Jalon keeps what all of a user's projects share."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jalon"


def temporal_binary() -> Path:
    """The `temporal` command: the one on PATH, else Jalon's own."""
    found = shutil.which("temporal")
    return Path(found).absolute() if found else install(TEMPORAL) / "temporal"


def install(spec: str, *, into: Path | None = None) -> Path:
    """The bin folder of a conda-forge package such as "postgresql=17", which is installed under `into` if need be."""
    name = re.split(r"[^\w-]", spec)[0]
    prefix = (into or cache_folder()).absolute() / f"{name}-{digest_of(spec)[:8]}"
    # A prefix holds its own path, so it cannot be built aside and renamed. This mark is written last instead.
    finished = prefix / ".installed"
    if finished.exists():
        return prefix / "bin"
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"), ThreadPoolExecutor(1) as thread:  # the caller may be inside an event loop
            if not finished.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                thread.submit(asyncio.run, _download(spec, prefix)).result()
                finished.touch()
    except Exception as error:  # rattler's errors share no base class
        raise JalonError(
            f'cannot install "{spec}" from conda-forge into {prefix}: {str(error).strip()}\n'
            "Check the network and try again, or install the program yourself and put it on PATH."
        ) from error
    return prefix / "bin"


async def _download(spec: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
