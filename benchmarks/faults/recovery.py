"""How soon a run goes on after its worker is killed, given another: `python -m benchmarks.faults.recovery`."""

import argparse
import asyncio
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.faults.ledger import Ledger
from tests.support.processes import Cluster, eventually, running

TOOLS = ("read", "quick_read", "idempotent", "checked", "plain")


async def recovery(cluster: Cluster, ledger: Ledger, name: str, tool: str, delay: float) -> float:
    """Seconds from a kill during a call until the next step begins or a gate is open."""
    steps = [
        {"id": "cut", "tool": tool, "args": {"name": name}},
        {"id": "next", "tool": "read", "args": {"name": f"{name}-next"}, "depends_on": ["cut"]},
    ]
    ledger.hold(name, "acted")
    run = await cluster.jalon.start(plan={"steps": steps}, tier="long_autonomous", context=ledger.context)
    (call,) = await eventually(lambda: ledger.find(name, "acted"), 0.01)
    await asyncio.sleep(delay)
    killed = time.monotonic()
    cluster.workers[call.pid].crash()
    ledger.release()

    def gone_on() -> bool:
        listing = cluster.store.journal.listing(run.id)
        return bool(ledger.find(f"{name}-next", "began") or (listing and listing.gates))

    await eventually(gone_on)
    return time.monotonic() - killed


async def measure(folder: Path, trials: int) -> None:
    dice, ledger = random.Random(1), Ledger(folder)
    async with running(folder, tools=["benchmarks.faults.tools"]) as cluster:
        await cluster.start_worker()
        for tool in TOOLS:
            times: list[float] = []
            for trial in range(trials):
                await cluster.start_worker()
                # A kill at the very start of a call is the worst: all of its timeout is still to run.
                delay = dice.uniform(0, 5) if trial else 0
                times.append(await recovery(cluster, ledger, f"{tool}-{trial}", tool, delay))
            median, load = statistics.median(times), os.getloadavg()[0]
            print(f"{tool:12} median {median:4.1f} s, worst {max(times):4.1f} s, load {load:.1f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=3, help="for each kind of tool")
    with tempfile.TemporaryDirectory(prefix="jalon-recovery-") as scratch:
        asyncio.run(measure(Path(scratch), parser.parse_args().trials))
