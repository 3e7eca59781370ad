"""The fault run: `python -m benchmarks.faults.storm`. It exits with 1 if anything was lost, repeated or unapproved."""

import argparse
import asyncio
import json
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.faults.ledger import Entry, Ledger
from benchmarks.faults.machines import Machine, stall
from benchmarks.faults.model import scripted_model
from benchmarks.faults.person import Person
from benchmarks.faults.verdict import VIOLATIONS, judge
from benchmarks.faults.workload import FOLLOWERS, MODES, SETTINGS, Job, draw
from tests.support.postgres import Server
from tests.support.processes import Cluster, eventually, preload, running

_MACHINES = 4
_STUCK_SECONDS = 120
"""A run that has not ended after this long without a fault or a tool call is lost."""
_QUIET_SECONDS = 0.4
"""With no tool call for this long, a fault starts another run to land on."""
_SLOW_IMPORTS = ("jalon.activities.models.pydantic_ai", "pydantic_ai.models.ollama", "openai.resources", "psycopg")


@dataclass(frozen=True)
class Faults:
    """How many of each. A fault does not wait for a stall, a cut or a delay on another machine to end."""

    aimed_kill: int = 40
    """Of a worker, just after a plain write has taken effect."""
    kill: int = 60
    stall: int = 30
    server_cut: int = 90
    store_cut: int = 140
    server_delay: int = 50
    store_delay: int = 50
    server_restart: int = 15
    store_restart: int = 25


class Storm:
    def __init__(
        self, cluster: Cluster, postgres: Server, folder: Path, jobs: dict[str, Job], seed: int, most_runs: int
    ) -> None:
        self.landed: Counter[str] = Counter()
        self.ledger = Ledger(folder)
        self._cluster = cluster
        self._postgres = postgres
        self._jobs = jobs
        self._seed = seed
        self._most_runs = most_runs
        self._machines = [Machine(cluster, postgres, folder) for _ in range(_MACHINES)]
        self._person = Person(cluster, self.ledger, self._machines)
        self._tasks = asyncio.TaskGroup()
        self._attending: list[asyncio.Task[None]] = []

    async def blow(self, faults: Faults, longest: float) -> None:
        dice = random.Random(self._seed)
        order = [fault for fault, count in asdict(faults).items() for _ in range(count)]
        dice.shuffle(order)
        async with self._tasks:
            keeping = [self._tasks.create_task(machine.keep_a_worker()) for machine in self._machines]
            while len(self._jobs) < len(MODES):
                self._start_run()
            for number, fault in enumerate(order, 1):
                share = dice.random() ** 2  # most faults are short, and a third of the stalls outlast a timeout
                async with asyncio.timeout(_STUCK_SECONDS):
                    while not await self._strike(fault, share * longest):
                        self.landed["missed"] += 1
                self.landed[fault] += 1
                print(
                    f"{number}/{len(order)} {fault}: {self._open_runs} of {len(self._jobs)} runs are open",
                    file=sys.stderr,
                )
            await self._drain()
            for task in keeping + self._attending:
                task.cancel()

    @property
    def _open_runs(self) -> int:
        return sum(job.report is None for job in self._jobs.values())

    def _start_run(self) -> None:
        job, start = draw(self._seed, len(self._jobs))
        self._jobs[job.id] = job
        self._attending.append(self._tasks.create_task(self._person.attend(job, start)))
        if [*MODES][len(self._jobs) % len(MODES)] in FOLLOWERS:
            self._start_run()

    async def _strike(self, fault: str, seconds: float) -> bool:
        """Whether it landed. A stall lasts `seconds`, and each other kind a share of that."""
        call, machine = await self._next_call(aimed=fault == "aimed_kill")
        worker = self._cluster.workers[call.pid]
        link = machine.to_store if fault.startswith("store") else machine.to_server
        # Up to the length of a call, so that faults meet its record and the next claim too.
        await asyncio.sleep(0 if fault == "aimed_kill" else seconds % 0.4)
        if not (worker.alive and link.connected and self._open_runs):
            return False
        match fault:
            case "aimed_kill" | "kill":
                worker.crash()
                return fault == "kill" or call in self.ledger.unfinished()
            case "stall":
                self._tasks.create_task(machine.suffer(stall(worker, seconds)))
            case "server_cut" | "store_cut":
                self._tasks.create_task(machine.suffer(link.cut(seconds / 10)))
            case "server_delay" | "store_delay":
                self._tasks.create_task(machine.suffer(link.delay(seconds * 0.7)))
            case "server_restart":
                await self._cluster.crash_server()
                await asyncio.sleep(seconds / 2)
                await self._cluster.restart_server()
            case "store_restart":
                await asyncio.to_thread(self._postgres.stop)
                await asyncio.sleep(seconds / 6)
                await asyncio.to_thread(self._postgres.start)
        return True

    async def _next_call(self, *, aimed: bool) -> tuple[Entry, Machine]:
        """A call from now on, by a worker that nothing ails."""
        seen = len(self.ledger.entries())

        def look() -> tuple[Entry, Machine] | None:
            well = {each.worker.pid: each for each in self._machines if each.well and each.worker and each.worker.alive}
            for each in self.ledger.entries()[seen:]:
                if each.pid in well and (not aimed or (each.moment == "acted" and ".plain" in each.name)):
                    return each, well[each.pid]
            return None

        while True:
            try:
                return await asyncio.wait_for(eventually(look, 0.02), _QUIET_SECONDS)
            except TimeoutError:
                if self._open_runs < self._most_runs:
                    self._start_run()

    async def _drain(self) -> None:
        heard, pending = -1, set(self._attending)
        while pending and heard < (heard := len(self.ledger.entries())):
            _, pending = await asyncio.wait(pending, timeout=_STUCK_SECONDS)


async def storm(folder: Path, faults: Faults, seed: int, longest: float = 12, most_runs: int = 40) -> dict[str, int]:
    """`longest` is the most seconds that a stall lasts, and scales the other faults. `most_runs` are open at once."""
    jobs: dict[str, Job] = {}
    preload(*_SLOW_IMPORTS)
    with Server(durable=True) as postgres, scripted_model(jobs) as model:
        env = {"OLLAMA_BASE_URL": model}
        async with running(folder, env, store=postgres.url(), tuned=False, **SETTINGS) as cluster:
            await (weather := Storm(cluster, postgres, folder, jobs, seed, most_runs)).blow(faults, longest)
            found = judge(jobs.values(), weather.ledger, cluster.store, folder)
    return dict(sorted({**found, **{f"faults.{fault}": count for fault, count in weather.landed.items()}}.items()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of each fault")
    for name, default in asdict(Faults()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default, help=f"default: {default}")
    given = vars(parser.parse_args())
    seed, scale = given.pop("seed"), given.pop("scale")
    faults = Faults(**{name: round(count * scale) for name, count in given.items()})
    folder, began = Path(tempfile.mkdtemp(prefix="jalon-faults-")), time.monotonic()
    print(f"The ledger and the logs are in {folder}, which is kept if anything goes wrong.", file=sys.stderr)
    figures = asyncio.run(storm(folder, faults, seed))
    print(json.dumps(figures | {"seconds": round(time.monotonic() - began), "load": os.getloadavg()}, indent=2))
    if any(figures[name] for name in VIOLATIONS):
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
