"""The fault run: `python -m benchmarks.faults.storm`. It exits with 1 if anything was lost, repeated or unapproved."""

import argparse
import asyncio
import json
import math
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchmarks.faults.ledger import Entry, Ledger
from benchmarks.faults.tools import WRITES
from benchmarks.faults.workload import Job, Person
from tests.support.processes import Cluster, Worker, eventually, running

Fault = Literal["aimed", "worker", "server", "stall"]
"""`aimed` kills a worker just after a plain write has taken effect; `worker`, at a random moment of its work."""

VIOLATIONS = ("lost_runs", "repeated_writes", "missing_writes", "unapproved_writes", "bad_journals")
_QUIET_SECONDS = 1
"""With no tool call for this long, a fault starts another run to land on."""
_FEW_RUNS = 4
_STUCK_SECONDS = 120
"""A run that has not ended after this long without a fault or a tool call is lost."""


@dataclass(frozen=True)
class Size:
    runs: int = 200
    aimed: int = 25
    worker: int = 50
    server: int = 25
    stall: int = 8
    workers: int = 3
    """Faults do not wait for a killed worker's replacement, as long as one worker is up."""


class Storm:
    def __init__(self, cluster: Cluster, ledger: Ledger, seed: int, tasks: asyncio.TaskGroup) -> None:
        self._cluster = cluster
        self._ledger = ledger
        self._seed = seed
        self._tasks = tasks
        self._dice = random.Random(seed)
        self._person = Person(cluster, ledger)
        self._jobs: list[Job] = []
        self._attending: list[asyncio.Task[None]] = []
        self._starting: set[asyncio.Task[Worker]] = set()
        self._landed: Counter[str] = Counter()

    async def blow(self, size: Size) -> None:
        faults: list[Fault] = [
            fault for fault in ("aimed", "worker", "server", "stall") for _ in range(getattr(size, fault))
        ]
        self._dice.shuffle(faults)
        # Drawn before any is used, since how often a fault has to try again depends on timing.
        shares = [self._dice.random() for _ in faults]
        for _ in range(size.workers):
            self._start_worker()
        for number, (fault, share) in enumerate(zip(faults, shares, strict=True), 1):
            while len(self._jobs) < size.runs * number / len(faults):
                self._start_run()
            while not await self._strike(fault, share):
                self._landed["missed"] += 1
            self._landed[fault] += 1
            ended = sum(job.report is not None for job in self._jobs)
            print(f"{number}/{len(faults)} {fault}: {ended} of {len(self._jobs)} runs have ended", file=sys.stderr)
        await self._drain()

    def _start_worker(self) -> None:
        self._starting.add(task := self._tasks.create_task(self._cluster.start_worker()))
        task.add_done_callback(self._starting.remove)

    def _start_run(self) -> None:
        self._jobs.append(job := Job.draw(self._seed, len(self._jobs)))
        self._attending.append(self._tasks.create_task(self._person.attend(job)))

    async def _strike(self, fault: Fault, share: float) -> bool:
        """Whether it landed while work was in flight. `share`, from 0 to 1, sets its delay and its length."""
        if fault == "server":  # a worker that finds no server when it starts says so and exits
            await asyncio.gather(*self._starting)
        call = await self._next_call(aimed=fault == "aimed")
        worker = self._cluster.workers[call.pid]
        await asyncio.sleep(0 if fault == "aimed" else share / 2)
        landed = any(job.report is None for job in self._jobs)
        if fault == "server":
            await self._cluster.crash_server()
            await asyncio.sleep(share * 6)
            await self._cluster.restart_server()
        elif fault == "stall":
            self._person.last_stall = math.inf
            worker.stall()
            await asyncio.sleep(4 + share * 12)
            worker.wake()
            self._person.last_stall = time.monotonic()
        else:
            worker.crash()
            landed = call in self._ledger.unfinished() if fault == "aimed" else landed
            self._start_worker()
        return landed

    async def _next_call(self, *, aimed: bool) -> Entry:
        seen = len(self._ledger.entries())

        def look() -> Entry | None:
            up = {pid for pid, worker in self._cluster.workers.items() if worker.ready and worker.alive}
            fresh = (each for each in self._ledger.entries()[seen:] if each.pid in up)
            return next(
                (each for each in fresh if not aimed or (each.moment == "acted" and ".plain" in each.name)), None
            )

        async with asyncio.timeout(_STUCK_SECONDS):
            while True:
                try:
                    return await asyncio.wait_for(eventually(look, 0.01), _QUIET_SECONDS)
                except TimeoutError:
                    if sum(job.report is None for job in self._jobs) < _FEW_RUNS:
                        self._start_run()

    async def _drain(self) -> None:
        heard, pending = -1, set(self._attending)
        while pending and heard < (heard := len(self._ledger.entries())):
            _, pending = await asyncio.wait(pending, timeout=_STUCK_SECONDS)
        for task in pending:
            task.cancel()

    def figures(self) -> dict[str, int]:
        ledger, store = self._ledger, self._cluster.store
        found = Counter(dict.fromkeys(VIOLATIONS, 0))
        found.update({f"faults.{fault}": count for fault, count in self._landed.items()})
        for job in self._jobs:
            if faults := +job.faults(ledger):
                print(f"{job.id} should end as {job.fate}: {dict(faults)}", file=sys.stderr)
            found.update(faults)
            found[f"runs.{job.fate}"] += 1
            found["bad_journals"] += not store.journal.verify(job.id, store.keys.trusted()).complete
            found.update(_doubts(job, store.journal.events(job.id)))
        found["writes"] = len({each.name for each in ledger.entries() if each.moment == "acted" and _writes(each)})
        found.update(f"writes_cut.after_{each.moment}" for each in ledger.unfinished() if _writes(each))
        return dict(sorted(found.items()))


def _writes(entry: Entry) -> bool:
    return entry.name.partition(".")[2] in WRITES


def _doubts(job: Job, events: list[dict]) -> list[str]:
    """What became of each write that did not report back."""
    unanswered = {event["gate"] for event in events if event["type"] == "gate_closed"}
    doubts = ["retried_safely" for event in events if event["type"] == "write_retried"]
    for gate in (event["gate"] for event in events if event["type"] == "gate_opened"):
        if gate["id"] in unanswered:
            doubts.append(f"gates_closed_by_themselves.{gate['calls'][0]['tool']}")
        elif gate["kind"] == "unknown_write":
            doubts.append(f"went_to_a_person.{gate['calls'][0]['tool']}")
    undo = job.report and job.report.undo
    return doubts + ["undos_left_in_doubt"] * len(undo.failed if undo else ())


async def storm(folder: Path, size: Size, seed: int, store: str | None = None) -> dict[str, int]:
    async with running(folder, tools=["benchmarks.faults.tools"], store=store) as cluster:
        async with asyncio.TaskGroup() as tasks:
            await (weather := Storm(cluster, Ledger(folder), seed, tasks)).blow(size)
        return weather.figures()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store", help="the URL of an empty database; by default, SQLite")
    for name, default in vars(Size()).items():
        parser.add_argument(f"--{name}", type=int, default=default, metavar="N", help=f"default: {default}")
    given = vars(parser.parse_args())
    seed, store = given.pop("seed"), given.pop("store")
    folder, began = Path(tempfile.mkdtemp(prefix="jalon-faults-")), time.monotonic()
    print(f"The ledger, the logs and the runs are in {folder}, which is kept if anything goes wrong.", file=sys.stderr)
    figures = asyncio.run(storm(folder, Size(**given), seed, store))
    print(json.dumps(figures | {"seconds": round(time.monotonic() - began), "load": os.getloadavg()}, indent=2))
    if any(figures[name] for name in VIOLATIONS):
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
