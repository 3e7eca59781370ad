"""The work in DBOS, on SQLite. Steps must start in a fixed order, so chains side by side are child workflows."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from dbos import DBOS

from .work import Prepare, Runner, Work, blocking_step, step

_step, _blocking_step = DBOS.step()(step), DBOS.step()(blocking_step)


@DBOS.workflow()
def blocking_chain(value: int, chain: Sequence[float]) -> int:
    for seconds in chain:
        value = _blocking_step(value, seconds)
    return value


@DBOS.workflow()
def blocking_chains(seed: int, chains: Sequence[Sequence[float]]) -> list[int]:
    if all(chain == (0,) for chain in chains):  # with nothing to wait for, that is faster than a child for each
        return [_blocking_step(seed + n, 0) for n in range(len(chains))]
    children = [DBOS.start_workflow(blocking_chain, seed + n, chain) for n, chain in enumerate(chains)]
    return [child.get_result() for child in children]


@DBOS.workflow()
async def async_chain(value: int, chain: Sequence[float]) -> int:
    for seconds in chain:
        value = await _step(value, seconds)
    return value


@DBOS.workflow()
async def async_chains(seed: int, chains: Sequence[Sequence[float]]) -> list[int]:
    if all(len(chain) == 1 for chain in chains):
        return await asyncio.gather(*(_step(seed + n, *chain) for n, chain in enumerate(chains)))
    children = [await DBOS.start_workflow_async(async_chain, seed + n, chain) for n, chain in enumerate(chains)]
    return [await child.get_result() for child in children]


def _prepare(work: Work, form: str) -> Runner:
    async def run(seed: int) -> list[int]:
        match form, work.chains:
            case "sync", [chain]:
                return [await asyncio.to_thread(blocking_chain, seed, chain)]
            case "sync", chains:
                return await asyncio.to_thread(blocking_chains, seed, chains)
            case _, [chain]:
                return [await async_chain(seed, chain)]
            case _, chains:
                return await async_chains(seed, chains)

    return run


@asynccontextmanager
async def engine(folder: Path, address: str) -> AsyncGenerator[Prepare]:
    """The forms are "sync" and "async"."""
    database = f"sqlite:///{folder / 'dbos.db'}"
    DBOS(config={"name": "speed", "system_database_url": database, "log_level": "ERROR", "run_admin_server": False})
    DBOS.launch()
    try:
        yield _prepare
    finally:
        DBOS.destroy()
