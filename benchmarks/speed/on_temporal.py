"""The work as a bare, hand-written workflow: no sandbox, an eager start, and nothing but the activities."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

from .work import Prepare, Runner, Work, step


@activity.defn
async def bare_step(value: int, seconds: float) -> int:
    return await step(value, seconds)


@workflow.defn(sandboxed=False)
class Bare:
    @workflow.run
    async def run(self, chains: list[list[float]], seed: int, local: bool) -> list[int]:
        execute = workflow.execute_local_activity if local else workflow.execute_activity

        async def follow(value: int, chain: list[float]) -> int:
            for seconds in chain:
                value = await execute(bare_step, args=[value, seconds], start_to_close_timeout=timedelta(minutes=1))
            return value

        return await asyncio.gather(*(follow(seed + n, chain) for n, chain in enumerate(chains)))


@asynccontextmanager
async def engine(folder: Path, address: str) -> AsyncGenerator[Prepare]:
    """The forms are "activities" and "local activities"."""
    client = await Client.connect(address)

    def prepare(work: Work, form: str) -> Runner:
        return lambda seed: client.execute_workflow(
            Bare.run,
            args=[work.chains, seed, form == "local activities"],
            id=f"bare-{uuid4().hex}",
            task_queue="bare",
            request_eager_start=True,
        )

    async with Worker(client, task_queue="bare", workflows=[Bare], activities=[bare_step]):
        yield prepare
