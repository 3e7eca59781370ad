"""The work in LangGraph, with a node or a task for each step, and a checkpoint in SQLite before it goes on."""

import asyncio
import operator
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any, TypedDict
from uuid import uuid4

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel

from .work import Prepare, Runner, Work, blocking_step, step


class State(TypedDict):
    values: Annotated[dict[int, int], operator.or_]


def _node(n: int, seconds: float, sync: bool) -> Callable[[State], Any]:
    async def node(state: State) -> State:
        return {"values": {n: await step(state["values"][n], seconds)}}

    return (lambda state: {"values": {n: blocking_step(state["values"][n], seconds)}}) if sync else node


def _graph(work: Work, saver: BaseCheckpointSaver, sync: bool) -> Pregel:
    graph = StateGraph(State)
    for n, chain in enumerate(work.chains):
        for place, seconds in enumerate(chain):
            graph.add_node(f"c{n}_{place}", _node(n, seconds, sync))
            graph.add_edge(f"c{n}_{place - 1}" if place else START, f"c{n}_{place}")
    return graph.compile(checkpointer=saver)


def _functions(work: Work, saver: BaseCheckpointSaver, sync: bool) -> Pregel:
    one = task(blocking_step if sync else step)

    def follow(value: int, chain: tuple[float, ...]) -> int:
        for seconds in chain:
            value = one(value, seconds).result()
        return value

    def blocking_run(state: State) -> State:
        starts, aside = state["values"], task(follow)
        if len(work.chains) == 1:
            return {"values": {0: follow(starts[0], work.chains[0])}}
        ends = [aside(starts[n], chain) if chain[1:] else one(starts[n], *chain) for n, chain in enumerate(work.chains)]
        return {"values": {n: end.result() for n, end in enumerate(ends)}}

    async def follow_async(value: int, chain: tuple[float, ...]) -> int:
        for seconds in chain:
            value = await one(value, seconds)
        return value

    async def run(state: State) -> State:
        ends = await asyncio.gather(*map(follow_async, state["values"].values(), work.chains))
        return {"values": dict(enumerate(ends))}

    return entrypoint(checkpointer=saver)(blocking_run if sync else run)


@asynccontextmanager
async def engine(folder: Path, address: str) -> AsyncGenerator[Prepare]:
    """A form is "graph" or "functional", followed by "sync" or "async"."""

    def prepare(work: Work, form: str) -> Runner:
        api, manner = form.split()
        sync = manner == "sync"
        app = (_graph if api == "graph" else _functions)(work, saver if sync else async_saver, sync)
        # Threads enough for the steps that wait. For those that do not, more threads only cost time.
        threads = {"max_concurrency": 2 * len(work.chains)} if sync and work.critical_path else {}

        async def run(seed: int) -> list[int]:
            state = {"values": {n: seed + n for n in range(len(work.chains))}}
            config = {"configurable": {"thread_id": uuid4().hex}, "recursion_limit": 10_000, **threads}
            if sync:
                ended = await asyncio.to_thread(app.invoke, state, config, durability="sync")
            else:
                ended = await app.ainvoke(state, config, durability="sync")
            return [*ended["values"].values()]

        return run

    with SqliteSaver.from_conn_string(str(folder / "sync.db")) as saver:
        async with AsyncSqliteSaver.from_conn_string(str(folder / "async.db")) as async_saver:
            yield prepare
