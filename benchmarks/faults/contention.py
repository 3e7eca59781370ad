"""Runs that contend for `once` keys, locks and limited tools, on two workers that are killed meanwhile.

`python -m benchmarks.faults.contention` exits with 1 if the ledger shows a violation.
"""

import argparse
import asyncio
import json
import math
import sys
import tempfile
import time
from collections import Counter
from itertools import combinations, cycle
from pathlib import Path

from benchmarks.faults.ledger import Entry, Ledger
from benchmarks.faults.tools import AT_ONCE, PER_SECOND, effects
from jalon.core.base.data import JsonObject
from jalon.core.reports.report import Report
from tests.support.postgres import Server
from tests.support.processes import Cluster, eventually, preload, running

VIOLATIONS = (
    "lost_runs",
    "keys_not_written_once",
    "unmarked",
    "overlaps",
    "out_of_order",
    "over_rate",
    "over_concurrency",
)
_RUNS_A_KEY = 5
_LOCKS = 2
_AIM_SECONDS = 3
_AIMS = (("key", "acted"), ("limited", "began"), ("limited_read", "began"), ("key", "began"), ("limited", "acted"))
"""The calls in which the kills land, in turn: by the end of their names, and the moment."""


def _lock_of(number: int) -> str | None:
    """Every other run has one."""
    return None if number % 2 else f"lock-{number // 2 % _LOCKS}"


def _plan(number: int) -> JsonObject:
    names = {
        "limited_read": f"run-{number}.limited_read",
        "limited": f"run-{number}.limited",
        "checked_once": f"{number // _RUNS_A_KEY}.key",
    }
    steps = [
        {"id": tool, "tool": tool, "args": {"name": name, "before": 0.15, "after": 0.15}}
        for tool, name in names.items()
    ]
    return {"steps": [step | {"depends_on": [*names][:position]} for position, step in enumerate(steps)]}


async def _kill(cluster: Cluster, ledger: Ledger, kills: int, deaths: dict[int, float]) -> None:
    aims = cycle(_AIMS)
    while len(deaths) < kills:
        ending, moment = next(aims)

        def aim(ending: str = ending, moment: str = moment) -> Entry | None:
            calls = (each for each in ledger.unfinished() if each.pid not in deaths)
            return next((each for each in calls if each.name.endswith(ending) and each.moment == moment), None)

        try:  # every key may have been written by now. The first kill waits, so that a short run has one too.
            call = await asyncio.wait_for(eventually(aim, 0.02), _AIM_SECONDS if deaths else None)
        except TimeoutError:
            continue
        cluster.workers[call.pid].crash()
        deaths[call.pid] = time.time()
        print(f"kill {len(deaths)}: {call.name} had {moment}", file=sys.stderr)
        await cluster.start_worker()


def judge(reports: list[Report], ledger: Ledger, deaths: dict[int, float]) -> Counter[str]:
    found = Counter(dict.fromkeys(VIOLATIONS, 0))
    found["lost_runs"] = sum(report.status != "completed" for report in reports)
    for start in range(0, len(reports), _RUNS_A_KEY):
        found["keys_not_written_once"] += effects(ledger, f"{start // _RUNS_A_KEY}.key", "checked_once") != 1
        makers = {each.steps["checked_once"].made_by or each.id for each in reports[start : start + _RUNS_A_KEY]}
        found["unmarked"] += len(makers) - 1
    for one, other in combinations(range(len(reports)), 2):
        if _lock_of(one) and _lock_of(one) == _lock_of(other):
            first, second = reports[one].id, reports[other].id
            found["overlaps"] += ledger.overlap(first, second)
            found["out_of_order"] += (ledger.span(first) or ()) > (ledger.span(second) or ())
    began = [each for each in ledger.entries() if each.moment == "began"]
    writes = [each.at for each in began if each.name.endswith(".limited")]
    found["most_in_a_second"] = max(sum(start <= at < start + 1 for at in writes) for start in writes)
    reads = [(each.at, _end_of(each, ledger, deaths)) for each in began if each.name.endswith(".limited_read")]
    found["most_at_once"] = max(sum(start <= at < end for start, end in reads) for at, _ in reads)
    found["over_rate"] = max(found["most_in_a_second"] - PER_SECOND, 0)
    found["over_concurrency"] = max(found["most_at_once"] - AT_ONCE, 0)
    return found


def _end_of(call: Entry, ledger: Ledger, deaths: dict[int, float]) -> float:
    returns = (each.at for each in ledger.find(call.name, "returned") if each.pid == call.pid and each.at > call.at)
    return min(returns, default=deaths.get(call.pid, math.inf))


async def contend(folder: Path, runs: int, kills: int) -> dict[str, int]:
    ledger, deaths = Ledger(folder), dict[int, float]()
    settings = {"tools": ["benchmarks.faults.tools"], "tier": "long_autonomous"}
    preload("psycopg")
    with Server() as postgres:
        async with running(folder, store=postgres.url(), **settings) as cluster:
            await asyncio.gather(cluster.start_worker(), cluster.start_worker())
            killing = asyncio.create_task(_kill(cluster, ledger, kills, deaths))
            started = [
                await cluster.jalon.start(plan=_plan(n), id=f"run-{n}", lock=_lock_of(n), context=ledger.context)
                for n in range(runs)
            ]
            reports = [await run.result() for run in started]
            if not killing.cancel():
                killing.result()  # a worker may have failed to start
    return {"runs": runs, "kills": len(deaths), **judge(reports, ledger, deaths)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--kills", type=int, default=10)
    given, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory(prefix="jalon-contention-") as folder:
        figures = asyncio.run(contend(Path(folder), given.runs, given.kills))
    print(json.dumps(figures | {"seconds": round(time.monotonic() - began)}, indent=2))
    return int(any(figures[name] for name in VIOLATIONS))


if __name__ == "__main__":
    sys.exit(main())
