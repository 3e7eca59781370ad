"""Holds a row to the time that the released commit takes."""

import json
import subprocess
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from statistics import median

from tests.released.workspace import environment

from .figures import Figures, Target, at_most
from .track import Track

Row = Callable[[Track], Awaitable[Figures]]

_SAMPLES_OF_A_ROW = """
import asyncio, json, pathlib, sys
import jalon.core
from benchmarks.speed.__main__ import ROWS, Track

async def main(row, folder):
    assert pathlib.Path(jalon.core.__file__).is_relative_to(pathlib.Path.cwd()), "this is not the release"
    async with Track(pathlib.Path(folder)) as track:
        print(json.dumps((await ROWS[row](track)).samples))

asyncio.run(main(*sys.argv[1:]))
"""


def against_release(name: str, seconds: float, released: float) -> Target:
    return at_most(f"{name}, against the release", seconds / released, 1.1)


def beside_release(name: str, row: Row) -> Row:
    """The row, and then the row of that name in the release's own benchmark, on a server of its own."""

    async def both(track: Track) -> Figures:
        now, released = await row(track), _samples(track.release, name, track.folder / f"release-{name}")
        targets = [against_release(each, median(now.samples[each]), median(released[each])) for each in released]
        samples = now.samples | {f"Release, {each}": times for each, times in released.items()}
        return replace(now, samples=samples, targets=[*now.targets, *targets])

    return both


def _samples(release: Path, row: str, folder: Path) -> dict[str, list[float]]:
    folder.mkdir()
    command = [sys.executable, "-c", _SAMPLES_OF_A_ROW, row, str(folder)]
    printed = subprocess.check_output(command, cwd=release, env=environment() | {"PYTHONPATH": str(release)})
    return json.loads(printed.splitlines()[-1])
