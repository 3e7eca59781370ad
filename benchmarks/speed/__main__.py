"""Measures Jalon's speed against its targets. With every race among the rows, it draws the chart too."""

import argparse
import asyncio
import os
import platform
import signal
import tempfile
import time
from pathlib import Path

from .calls import outside_calls
from .chart import chart
from .commands import commands
from .races import POLICY_RACE, RACES
from .release import beside_release
from .scale import checking, long_runs, sleeping, waiting
from .track import Track

_ALONE = {"long": long_runs, "check": checking, "cli": commands, "waiting": waiting}
ROWS = {
    **RACES,
    "policy": POLICY_RACE,
    **{name: beside_release(name, row) for name, row in _ALONE.items()},
    "sleeping": sleeping,
    "call": outside_calls,
}


async def measure(rows: list[str], image: Path) -> None:
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.2f}, Python {platform.python_version()}", flush=True)
    began, found = time.monotonic(), {}
    # Not in the system's temporary folder, which may be in memory, where a commit waits for no disk.
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=Path.cwd()) as folder:
        async with Track(Path(folder)) as track:
            for row in rows:
                found[row] = await ROWS[row](track)
                print(f"\n{found[row]}", flush=True)
    met = [target.met for figures in found.values() for target in figures.targets]
    print(f"\n{sum(met)} of {len(met)} targets met, in {time.monotonic() - began:.0f} s")
    if found.keys() >= RACES.keys():
        image.write_text(chart([found[row] for row in RACES]), encoding="utf-8")
        print(f"The chart is in {image}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default, all")
    parser.add_argument("--chart", type=Path, default=Path(__file__).parents[2] / "docs/images/speed.svg")
    options = parser.parse_args()
    if unknown := [row for row in options.rows if row not in ROWS]:
        parser.error(f'there is no row "{unknown[0]}": choose from {", ".join(ROWS)}')
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    asyncio.run(measure(options.rows or [*ROWS], options.chart))


if __name__ == "__main__":
    main()
