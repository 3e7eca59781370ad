"""The work as a plan, through Jalon's client, with the SQLite store and its signed journal.

The released commit runs this module too, so it imports only what that has.
"""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any

from temporalio.client import Client

from jalon.starter import Jalon
from jalon.worker import JalonPlugin

from . import tools
from .work import Prepare, Runner, Work


def plan_of(work: Work, tool: str) -> dict[str, Any]:
    steps: list[dict[str, Any]] = []
    for n, chain in enumerate(work.chains):
        for place, seconds in enumerate(chain):
            args = {"value": f"{{{{c{n}_{place - 1}}}}}"} if place else {"value": "{{input.seed}}", "chain": n}
            steps.append(
                {"id": f"c{n}_{place}", "tool": tool, "args": args | ({"seconds": seconds} if seconds else {})}
            )
    ends = [f"{{{{c{n}_{len(chain) - 1}}}}}" for n, chain in enumerate(work.chains)]
    return {"goal": "Follow each chain", "steps": steps} | ({"result": ends} if len(ends) > 1 else {})


@asynccontextmanager
async def engine(folder: Path, address: str, **settings: Any) -> AsyncGenerator[Prepare]:
    """A form is the name of a tool, followed by "eager" if the run is."""
    plugin = JalonPlugin(tools=[tools.read, tools.quick, tools.write], home=folder, **settings)
    jalon = Jalon(await Client.connect(address), f"speed-{folder.name}", store=plugin.store)

    def prepare(work: Work, form: str) -> Runner:
        tool, _, order = form.partition(" ")
        plan = plan_of(work, tool)
        options = {
            "tier": "bounded_autonomous",
            "budget": {"steps": len(plan["steps"]), "tool_calls": len(plan["steps"])},
            "eager": order == "eager",
            "max_parallel": len(work.chains),
        }

        async def run(seed: int) -> list[int]:
            report = await (await jalon.start(plan=plan, inputs={"seed": seed}, **options)).result()
            if report.status != "completed":
                raise RuntimeError(f"{report.id} ended as {report.status}: {report.reason}")
            return report.result if "result" in plan else [report.result]

        return run

    with closing(plugin.store):
        async with jalon.worker(plugin):
            yield prepare
