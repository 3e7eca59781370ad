"""The runs of the fault run, the person who attends to them, and the verdict on each."""

import asyncio
import math
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from temporalio.service import RPCError

from benchmarks.faults.ledger import Ledger
from benchmarks.faults.tools import WRITES, effects
from jalon.core.base.data import JsonObject
from jalon.core.reports.gates import GateReport
from jalon.core.reports.report import Report
from jalon.starter.client.handle import RunHandle
from tests.support.processes import Cluster, eventually

Fate = Literal["completed", "rejected", "failed"]

_LOOK_SECONDS = 0.5
_SETTLING_SECONDS = 5
"""A person who knows that a worker was stalled gives it this long before believing that a write did not happen."""


@dataclass
class Job:
    """Two reads, then a write of each kind in some order. If its fate is to fail, it then undoes them."""

    id: str
    fate: Fate
    steps: list[JsonObject]
    report: Report | None = None
    answers: dict[str, str] = field(default_factory=dict)
    """What the person said at each gate."""

    @classmethod
    def draw(cls, seed: int, number: int) -> "Job":
        dice, name = random.Random(f"{seed}/{number}"), f"run-{number}"
        steps: list[JsonObject] = []
        for tool in ("read", "quick_read", *dice.sample(WRITES, len(WRITES))):
            args = {"name": f"{name}.{tool}", "before": dice.uniform(0, 0.2), "after": dice.uniform(0, 0.3)}
            earlier = [step["id"] for step in steps] if tool in WRITES else []
            steps.append({"id": tool, "tool": tool, "args": args, "depends_on": earlier})
        fate: Fate = dice.choices(("completed", "rejected", "failed"), (8, 1, 1))[0]
        if fate == "failed":
            steps.append({"id": "refuse", "tool": "refuse", "depends_on": [steps[-1]["id"]]})
        return cls(name, fate, steps)

    def faults(self, ledger: Ledger) -> Counter[str]:
        """What went wrong with it, by the ledger."""
        found = Counter(lost_runs=int(not self.report or self.report.status != self.fate))
        undone = {each.step for each in self.report.undo.undone} if self.report and self.report.undo else set()
        for tool in WRITES:
            name = f"{self.id}.{tool}"
            times, undoings = effects(ledger, name, tool), len(ledger.find(name, "undone"))
            found["repeated_writes"] += max(times - 1, 0) + max(undoings - 1, 0)
            found["missing_writes"] += (self.fate != "rejected" and not times) + (tool in undone and not undoings)
            needed = (self.id, name) if tool == "confirmed" else (self.id,)
            allowed = max(min((each.at for each in ledger.find(one, "approved")), default=math.inf) for one in needed)
            found["unapproved_writes"] += sum(each.at < allowed for each in ledger.find(name, "began"))
        return found


class Person:
    """Starts runs and answers their gates. Of a write in doubt, they say what the ledger shows."""

    def __init__(self, cluster: Cluster, ledger: Ledger) -> None:
        self.last_stall = -math.inf
        """When a stalled worker last woke; infinite while one is stalled."""
        self._cluster = cluster
        self._ledger = ledger

    async def attend(self, job: Job) -> None:
        plan = {"steps": job.steps, "on_failure": "undo"}
        run = self._cluster.jalon.get(job.id)
        started = False
        while not job.report:
            try:
                if not started:
                    await self._cluster.jalon.start(plan=plan, id=job.id, context=self._ledger.context)
                    started = True
                await asyncio.sleep(_LOOK_SECONDS)
                await self._look(job, run)
            except RPCError:  # the server is down
                await asyncio.sleep(_LOOK_SECONDS)

    async def _look(self, job: Job, run: RunHandle) -> None:
        journal = self._cluster.store.journal

        async def needs_attention() -> bool:
            listing = await asyncio.to_thread(journal.listing, job.id)
            return bool(listing and (listing.gates or listing.ended_at))

        await eventually(needs_attention, _LOOK_SECONDS)
        report = await run.report()
        for gate in report.gates:
            if gate.id not in job.answers and (answer := await self._answer(job, run, gate)):
                job.answers[gate.id] = answer
        if report.ended:
            job.report = await run.result()

    async def _answer(self, job: Job, run: RunHandle, gate: GateReport) -> str | None:
        if job.fate == "rejected":
            await run.reject(gate.id)
            return "reject"
        name = job.id if gate.kind == "plan" else gate.calls[0].args["name"]
        if gate.kind != "unknown_write":
            self._ledger.note(name, "approved")
            await run.approve(gate.id)
            return "approve"
        workers = self._cluster.workers
        under_way = any(each.name == name and workers[each.pid].alive for each in self._ledger.unfinished())
        if under_way or time.monotonic() < self.last_stall + _SETTLING_SECONDS:
            return None
        outcome = "done" if self._ledger.find(name, "acted") else "not-done"
        await run.resolve(gate.id, outcome, name if outcome == "done" else None)
        return outcome
