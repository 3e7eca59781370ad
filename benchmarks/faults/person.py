"""The person who starts the fault run's runs and answers their gates. Of a write in doubt, they say what is so."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from temporalio.service import RPCError

from benchmarks.faults.ledger import Ledger
from benchmarks.faults.machines import Machine
from benchmarks.faults.workload import Job, Start
from jalon.activities.store.errors import StoreUnavailable
from jalon.core.reports.gates import GateReport
from jalon.starter.client.handle import RunHandle
from tests.support.processes import Cluster, Worker

_LOOK_SECONDS = 0.4
_WELL_SECONDS = 3
"""A worker that has been well for this long has begun any call that it had claimed."""


class Person:
    def __init__(self, cluster: Cluster, ledger: Ledger, machines: Sequence[Machine]) -> None:
        self._cluster = cluster
        self._ledger = ledger
        self._machines = machines

    async def attend(self, job: Job, start: Start) -> None:
        """Until the run ends, or this is cancelled."""
        run, answered = None, set[str]()
        while not job.report:
            with suppress(RPCError, StoreUnavailable):  # one of the servers is down
                run = run or await start(self._cluster.jalon, self._ledger.context)
                await self._look(job, run, answered)
            await asyncio.sleep(_LOOK_SECONDS)

    async def _look(self, job: Job, run: RunHandle, answered: set[str]) -> None:
        listing = await asyncio.to_thread(self._cluster.store.journal.listing, job.id)
        if not (listing and (listing.gates or listing.ended_at)):
            return
        report = await run.report()
        for gate in report.gates:
            if gate.id not in answered:
                await self._answer(job, run, gate)
                answered.add(gate.id)
        if report.ended:
            job.report = await run.result()

    async def _answer(self, job: Job, run: RunHandle, gate: GateReport) -> None:
        names = [job.name(tool) for tool in job.writes]
        if job.fate == "rejected":
            await run.reject(gate.id)
        elif gate.kind == "question":
            await run.answer(gate.id, names[0])
        elif gate.kind == "unknown_write":
            name = gate.calls[0].args["name"]
            await self._outwait(name)
            done = self._ledger.find(name, "acted")
            await run.resolve(gate.id, "done" if done else "not-done", name if done else None)
        else:
            shown = re.findall(r"job-\d+\.\w+", gate.model_dump_json(include={"calls", "plan"}))
            for name in names if job.unseen and gate.kind == "plan" else set(shown):
                self._ledger.note(name, "approved", gate.kind)
            await run.approve(gate.id)

    async def _outwait(self, name: str) -> None:
        """Until no attempt can go further: a wrong "not-done" would repeat it, through no fault of Jalon."""
        since, workers = time.monotonic(), self._cluster.workers

        async def dead_or_well(machine: Machine, worker: Worker | None) -> None:
            while worker and worker.alive and time.monotonic() < max(since, machine.well_since) + _WELL_SECONDS:
                await asyncio.sleep(0.1)

        await asyncio.gather(*(dead_or_well(machine, machine.worker) for machine in self._machines))
        while any(each.name == name and workers[each.pid].alive for each in self._ledger.unfinished()):
            await asyncio.sleep(_LOOK_SECONDS)
