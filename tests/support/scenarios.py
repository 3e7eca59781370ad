"""Several runs that go through one fault together, since each fault takes seconds to recover from."""

import asyncio
from contextlib import asynccontextmanager

from benchmarks.faults.ledger import Ledger
from jalon.activities.store.audit import tree_breaches
from tests.support.bank import plan, step
from tests.support.processes import eventually, running


@asynccontextmanager
async def staged(folder, **settings):
    async with running(folder, tools=["benchmarks.faults.tools"], **settings) as cluster:
        yield Stage(cluster, Ledger(folder))


async def through(fault, *scenarios):
    """A scenario is a generator, which yields where it is ready for the fault and goes on once that is over."""
    await asyncio.gather(*map(anext, scenarios))
    await fault()
    await asyncio.gather(*(anext(scenario, None) for scenario in scenarios))


def call(name, tool, *after):
    return step(name, tool, after=after, name=name)


class Stage:
    def __init__(self, cluster, ledger):
        self.cluster, self.ledger = cluster, ledger

    async def start(self, *steps, request="", tier="long_autonomous", **options):
        given = plan(*steps) if steps else None
        return await self.cluster.jalon.start(request, plan=given, tier=tier, context=self.ledger.context, **options)

    async def held(self, name, tool, moment):
        """A run that stands still at that moment of its first call. A read named `NAME-next` follows."""
        self.ledger.hold(name, moment)
        run = await self.start(call(name, tool), call(f"{name}-next", "read", name))
        await self.reached(name, moment)
        return run

    async def reached(self, name, moment):
        await eventually(lambda: self.ledger.find(name, moment))

    def times(self, *names, moment="acted"):
        return [len(self.ledger.find(name, moment)) for name in names]

    def events(self, run, kind):
        return [event for event in self.cluster.store.journal.events(run.id) if event["type"] == kind]

    async def finished(self, run):
        """The report of a run that completes with no further word from anyone, and leaves a sound journal."""
        assert await run.next_gate() is None
        report, store = await run.result(), self.cluster.store
        assert (report.status, report.reason) == ("completed", None)
        assert store.journal.verify(run.id, store.keys.trusted()).complete
        assert tree_breaches(store.journal, run.id) == []
        return report
