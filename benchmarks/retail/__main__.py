"""The retail tasks: `python -m benchmarks.retail DATA`. It exits with 1 if any goes wrong."""

import argparse
import asyncio
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults.ledger import Ledger
from benchmarks.retail.database import context_for
from benchmarks.retail.killed import run_killed
from benchmarks.retail.looking import PLANS, WatchedPlanner, from_file, in_stages
from benchmarks.retail.tasks import read_tasks
from jalon.starter.testing import ScriptedModel, rehearsal
from tests.support.processes import running

_MOST_STAGES = 3


async def measure(data: Path, folder: Path, seed: int) -> bool:
    tasks, context, right = read_tasks(data), context_for(data, folder), True
    async with running(folder, tools=["benchmarks.retail.tools"]) as cluster:
        watched = WatchedPlanner()
        model = ScriptedModel(*[watched] * _MOST_STAGES * len(PLANS))
        async with rehearsal(folder, client=cluster.jalon.client, model=model) as jalon:
            for plan in PLANS:
                task = tasks[plan.stem]
                ways = {
                    "as a file": await from_file(jalon, context, task, plan),
                    "in stages": await in_stages(jalon, context, task, watched),
                }
                for way, result in ways.items():
                    print(f"task {task.id} {way}: {json.dumps(result)}", flush=True)
                    right &= not result["faults"]
        killed = await run_killed(cluster, Ledger(folder), context, list(tasks.values()), seed)
    print(f"gold actions: {json.dumps(killed)}")
    return right and not killed["wrong"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder with the db.json and tasks.json of tau2-bench's retail domain"
    )
    parser.add_argument("--seed", type=int, default=1, help="chooses where the kill finds each task")
    given = parser.parse_args()
    if lacking := [name for name in ("db.json", "tasks.json") if not (given.data / name).is_file()]:
        parser.error(f"{given.data} has no {lacking[0]}: name the folder of tau2-bench's retail data")
    with TemporaryDirectory(prefix="jalon-retail-") as folder:
        return 0 if asyncio.run(measure(given.data, Path(folder), given.seed)) else 1


if __name__ == "__main__":
    sys.exit(main())
