"""The row about an outside agent's calls, each of which is a run."""

import time
from contextlib import closing
from statistics import median

from temporalio.client import Client

from jalon.activities.store.store import Store
from jalon.starter import Jalon

from .commands import project, running_worker
from .figures import Figures, at_most
from .track import Track
from .work import Work


async def outside_calls(track: Track, calls: int = 30) -> Figures:
    """The tools return at once, so all of the time is Jalon's. The worker is in a process of its own."""
    folder = project(track, "tier: bounded_autonomous\n")

    async def timed(tool: str, seed: int) -> float:
        began = time.perf_counter()
        result = await jalon.call(tool, {"value": seed}, thread="agent")
        if [result.output] != Work.idle(1).expected(seed):
            raise RuntimeError(f"{tool} gave {result.text}")
        return time.perf_counter() - began

    with running_worker(folder), closing(Store(None, folder / ".jalon")) as store:
        jalon = Jalon(await Client.connect(track.address), store=store)
        await timed("write", 0)
        samples = {tool: [await timed(tool, 1 + n) for n in range(calls)] for tool in ("quick", "read", "write")}
    targets = [at_most(tool, median(times) * 1000, 100, " ms") for tool, times in samples.items()]
    return Figures("A call of an outside agent that needs nobody", samples, targets)
