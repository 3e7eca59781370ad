"""The rows about size: long plans, and many runs that wait."""

import asyncio
import subprocess
import time
from contextlib import closing
from statistics import median, quantiles

from temporalio.client import Client

from jalon.activities.store.store import Store
from jalon.core.base.values import Value
from jalon.core.plans.reading import plan_from
from jalon.core.plans.revisions import lay_out
from jalon.core.plans.schedule import schedule
from jalon.core.plans.validation import ValidationContext, validate
from jalon.starter import Jalon

from . import tools
from .commands import project, running_worker
from .figures import Figures, at_most
from .on_jalon import plan_of
from .track import Track
from .work import Work

_AT_ONCE = 20


async def long_runs(track: Track, short: int = 200, long: int = 2_000) -> Figures:
    lane, samples, targets = await track.lane("jalon"), {}, []
    for name, form, rounds in (("reads", "read", 1), ("quick reads", "quick", 3)):
        lane.time(Work.idle(short).warm_up(), form)
        times: dict[int, list[float]] = {short: [], long: []}
        for steps in (short, *(long, short) * rounds):
            times[steps].append(lane.time(Work.idle(steps), form))
        samples |= {f"{steps:,} {name}": each for steps, each in times.items()}
        growth = (median(times[long]) / long) / (median(times[short]) / short)
        targets.append(at_most(f"{name}, time per step of {long:,} against {short}", growth, 1.3))
    return Figures("Long chains", samples, targets)


async def checking(track: Track, steps: int = 5_000) -> Figures:
    """From a plan's data to its groups of steps, as a run does it."""
    specs = {"read": tools.read.spec}

    def check(work: Work) -> float:
        data, began = plan_of(work, "read"), time.perf_counter()
        checked = validate(
            plan_from(data), ValidationContext(specs, set(), {"seed": 1}, max_steps=steps, has_model=False)
        )
        outline, _ = lay_out(checked.plan, specs, Value.of, None, {})
        scheduled = sum(len(group.nodes) for group in schedule(outline.nodes, specs))
        if checked.problems or scheduled != steps:
            raise RuntimeError(f"{scheduled} steps were scheduled, with these problems: {checked.problems[:3]}")
        return time.perf_counter() - began

    shapes = {"one chain": Work.idle(steps), "50 chains": Work.idle(steps // 50, chains=50)}
    samples = {name: [check(work) for _ in range(3)] for name, work in shapes.items()}
    slower = max(map(median, samples.values()))
    return Figures(f"Validating and scheduling {steps:,} steps", samples, [at_most("the slower", slower, 0.4, " s")])


async def waiting(track: Track, runs: int = 1_000, approvals: int = 100) -> Figures:
    """The worker is `jalon worker`, in a process of its own. The first step is a write, which has most to do."""
    folder, room = project(track), asyncio.Semaphore(_AT_ONCE)

    async def at_gate() -> tuple[str, str]:
        async with room:
            run = await jalon.start(plan={"goal": "Tell the time", "steps": [{"id": "now", "tool": "clock"}]})
            gate = await run.next_gate()
        assert gate, f"{run.id} ended before its gate"
        return run.id, gate.id

    async def approve(run_id: str, gate: str) -> float:
        run, sent = jalon.get(run_id), time.time()
        await run.approve(gate)
        return (await run.result()).result - sent

    with running_worker(folder) as worker, closing(Store(None, folder / ".jalon")) as store:
        jalon = Jalon(await Client.connect(track.address), store=store)
        gates = await asyncio.gather(*(at_gate() for _ in range(runs)))
        megabytes = _resident_megabytes(worker.pid)
        delays = [await approve(*each) for each in gates[:: runs // approvals]]
    targets = [
        at_most("the worker's resident memory", megabytes, 500, " MB"),
        at_most(
            "from an approval to its step, p95", quantiles(delays, n=20, method="inclusive")[-1] * 1000, 100, " ms"
        ),
    ]
    return Figures(f"{runs:,} runs waiting at gates", {"from an approval to its step": delays}, targets)


async def sleeping(track: Track, runs: int = 1_000) -> Figures:
    """Each run makes a write and then sleeps for a day. The worker is `jalon worker`, in a process of its own."""
    folder, room = project(track, "agents: {default: {tools: [clock, sleep]}}\n"), asyncio.Semaphore(_AT_ONCE)
    steps = [{"id": "now", "tool": "clock"}, {"id": "nap", "tool": "sleep", "args": {"duration": "1 day"}}]

    async def asleep() -> None:
        async with room:
            run = await jalon.start(plan={"steps": steps}, tier="long_autonomous")
            async for report in run.watch():
                if report.waits:
                    return
        raise RuntimeError(f"{run.id} ended before it slept")

    with running_worker(folder) as worker, closing(Store(None, folder / ".jalon")) as store:
        jalon = Jalon(await Client.connect(track.address), store=store)
        await asyncio.gather(*(asleep() for _ in range(runs)))
        megabytes = _resident_megabytes(worker.pid)
        if (still := sum(bool(each.waits) for each in store.journal.listings(limit=None))) != runs:
            raise RuntimeError(f"{still} of {runs} runs were asleep when the memory was read")
    return Figures(f"{runs:,} sleeping runs", {}, [at_most("the worker's resident memory", megabytes, 500, " MB")])


def _resident_megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) * 1024 / 1e6
