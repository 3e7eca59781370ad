"""Every task's gold actions as a plan, with the worker killed while all of them are in flight."""

import random
from collections import Counter

from benchmarks.faults.ledger import Ledger, Moment
from benchmarks.retail.database import write_name
from benchmarks.retail.tasks import Reference, Task, database_of, run_plainly
from jalon.core.base.data import JsonObject
from jalon.starter.client.handle import RunHandle
from tests.support.processes import Cluster, eventually


def gold_plan(task: Task) -> JsonObject:
    """Some gold actions are meant to be refused, so the plan goes on after an error."""
    steps = [
        {"id": f"s{n}", "tool": tool, "args": args, "depends_on": [f"s{n - 1}"] if n else [], "on_error": "continue"}
        for n, (tool, args) in enumerate(task.actions)
    ]
    return {"steps": steps, "result": "Done."}


class Trial:
    """One task, brought to the place where the kill is to find it."""

    def __init__(self, cluster: Cluster, ledger: Ledger, context: JsonObject, task: Task, seed: int) -> None:
        self.task = task
        self._jalon = cluster.jalon
        self._ledger = ledger
        self._context = context
        self._run = cluster.jalon.get(f"gold-{task.id}")
        self._reference: Reference = run_plainly(task, context)
        self._dice = random.Random(f"{seed}/{task.id}")

    async def bring_into_flight(self) -> str:
        """Returns where it stands."""
        run, writes = self._run, len(self._reference.database.receipts)
        moment: Moment = self._dice.choice(("began", "acted")) if writes else "began"
        name = write_name(run.id, self._dice.randrange(writes)) if writes else run.id
        self._ledger.hold(name, moment)
        await self._jalon.start(plan=gold_plan(self.task), id=run.id, context=self._context)
        if not self.task.actions:
            return "at the gate, with no action to take" if await run.next_gate() else "ended, with no action to take"
        await _approve(run)
        await eventually(lambda: self._ledger.find(name, moment), 0.5)
        if not writes:
            return "in a read"
        return "in a write, after its effect" if moment == "acted" else "in a write, before its effect"

    async def is_right(self) -> bool:
        """It completed with nobody's help, with the plain run's outputs, number of writes and database."""
        if not self.task.actions:
            await _approve(self._run)
        report = await self._run.result()
        outputs = [step.output if step.status == "completed" else None for step in report.steps.values()]
        got, wanted = database_of(report.id, self._context), self._reference.database
        same = got.whole() == wanted.whole() and len(got.receipts) == len(wanted.receipts)
        return report.status == "completed" and outputs == self._reference.outputs and same

    def counts(self) -> Counter[str]:
        outputs, writes = self._reference.outputs, len(self._reference.database.receipts)
        return Counter(actions=len(outputs), writes=writes, refused=outputs.count(None))


async def _approve(run: RunHandle) -> None:
    if gate := await run.next_gate():
        await run.approve(gate.id)


async def run_killed(cluster: Cluster, ledger: Ledger, context: JsonObject, tasks: list[Task], seed: int) -> JsonObject:
    trials = [Trial(cluster, ledger, context, task, seed) for task in tasks]
    worker = await cluster.start_worker()
    places = Counter([await trial.bring_into_flight() for trial in trials])
    worker.crash()
    ledger.release()
    await cluster.start_worker()
    wrong = [trial.task.id for trial in trials if not await trial.is_right()]
    counts = sum((trial.counts() for trial in trials), Counter[str]())
    return {"tasks": len(tasks), **counts, "killed": dict(places), "wrong": wrong}
